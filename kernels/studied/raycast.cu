// Draws a molecule's atoms as spheres: a ray for each pixel finds the nearest, and a second ray looks for a shadow.
#include <cuda_runtime.h>

constexpr int kWidth = 1280, kHeight = 1024, kAtoms = 256;

__device__ float dot(float3 a, float3 b) { return fmaf(a.x, b.x, fmaf(a.y, b.y, __fmul_rn(a.z, b.z))); }

// How far along a unit direction the sphere begins, or a negative number if the ray misses it.
__device__ float entry(float3 origin, float3 direction, float4 atom) {
  const float3 to = {atom.x - origin.x, atom.y - origin.y, atom.z - origin.z};
  const float radius = fmaf(atom.w, 0.03f, 0.02f), along = dot(to, direction);
  const float inside = fmaf(along, along, fmaf(radius, radius, -dot(to, to)));
  return inside > 0 ? along - __fsqrt_rn(inside) : -1.0f;
}

#pragma winnow tune(RAYS = {1, 2, 4}, UNROLL = {1, 4}, STAGE = {0, 1}, wide = {8, 16, 32}, tall = {4, 8, 16})
#pragma winnow workload(atoms = random(kAtoms), image = zeros(kWidth * kHeight))
template <int RAYS, int UNROLL, int STAGE>
__global__ void raycast(float* __restrict__ image, const float4* __restrict__ atoms) {
  __shared__ float4 staged[STAGE ? kAtoms : 1];
  if (STAGE) {
    for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < kAtoms; i += blockDim.x * blockDim.y) staged[i] = atoms[i];
    __syncthreads();
  }
  const float4* scene = STAGE ? staged : atoms;
  const float3 eye = {0.5f, 0.5f, -1.5f}, light = {0.48f, 0.6f, -0.64f};
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = (blockIdx.y * blockDim.y + threadIdx.y) * RAYS;
  float3 ray[RAYS];
  float depth[RAYS];
  int nearest[RAYS];
#pragma unroll
  for (int r = 0; r < RAYS; ++r) {
    const float3 aim = {float(x - kWidth / 2), float(y + r - kHeight / 2), 1.5f * kHeight};
    const float scale = rsqrtf(dot(aim, aim));
    ray[r] = {__fmul_rn(aim.x, scale), __fmul_rn(aim.y, scale), __fmul_rn(aim.z, scale)};
    depth[r] = 1e30f, nearest[r] = -1;
  }
#pragma unroll UNROLL
  for (int i = 0; i < kAtoms; ++i) {
    const float4 atom = scene[i];
#pragma unroll
    for (int r = 0; r < RAYS; ++r) {
      const float t = entry(eye, ray[r], atom);
      if (t > 0 && t < depth[r]) depth[r] = t, nearest[r] = i;
    }
  }
#pragma unroll
  for (int r = 0; r < RAYS; ++r) {
    float shade = 0;
    if (nearest[r] >= 0) {
      const float4 atom = scene[nearest[r]];
      const float t = depth[r];
      const float3 point = {fmaf(t, ray[r].x, eye.x), fmaf(t, ray[r].y, eye.y), fmaf(t, ray[r].z, eye.z)};
      const float3 normal = {point.x - atom.x, point.y - atom.y, point.z - atom.z};
      float lit = fmaxf(__fmul_rn(dot(normal, light), rsqrtf(dot(normal, normal))), 0.0f);
#pragma unroll UNROLL
      for (int i = 0; i < kAtoms && lit > 0; ++i)
        if (entry(point, light, scene[i]) > 0 && i != nearest[r]) lit = 0;
      shade = fmaf(lit, 0.85f, 0.15f);
    }
    image[(y + r) * kWidth + x] = shade;
  }
}

void run_raycast(float* image, const float4* atoms) {
  constexpr int rays = 1;
  const int wide = 16, tall = 16;
  raycast<rays, 1, 0><<<dim3(kWidth / wide, kHeight / (tall * rays)), dim3(wide, tall)>>>(image, atoms);
}
