// Linear blend skinning: each vertex and its normal move by a weighted sum of four bones' 3x4 matrices.
#include <cuda_runtime.h>

constexpr int kBones = 128;

__device__ float turned(float4 row, float4 v, float shift) {
  return fmaf(row.x, v.x, fmaf(row.y, v.y, fmaf(row.z, v.z, shift)));
}

#pragma winnow tune(VERTICES = pow2(1, 16), STAGE = {0, 1}, UNROLL = {1, 2}, threads = pow2(64, 1024))
#pragma winnow where(UNROLL <= VERTICES)
#pragma winnow workload(n = 1 << 21, bones = random(kBones * 3, -1, 1), joints = random(n, 0, kBones))
#pragma winnow workload(weights = random(n, 0, 0.5), positions = random(n, -1, 1), normals = random(n, -1, 1))
#pragma winnow workload(moved = zeros(n), facing = zeros(n))
template <int VERTICES, int STAGE, int UNROLL>
__global__ void skinning(float4* __restrict__ moved, float4* __restrict__ facing, const float4* __restrict__ positions,
                         const float4* __restrict__ normals, const uchar4* __restrict__ joints,
                         const float4* __restrict__ weights, const float4* __restrict__ bones, int n) {
  __shared__ float4 palette[STAGE ? kBones * 3 : 1];
  if (STAGE) {
    for (int i = threadIdx.x; i < kBones * 3; i += blockDim.x) palette[i] = bones[i];
    __syncthreads();
  }
#pragma unroll UNROLL
  for (int step = 0; step < VERTICES; ++step) {
    const int i = (blockIdx.x * VERTICES + step) * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const uchar4 joint = joints[i];
    const float4 weight = weights[i], p = positions[i], normal = normals[i];
    const int bone[4] = {joint.x, joint.y, joint.z, joint.w};
    const float share[4] = {weight.x, weight.y, weight.z, weight.w};
    float4 m[3] = {};
#pragma unroll
    for (int k = 0; k < 4; ++k)
#pragma unroll
      for (int r = 0; r < 3; ++r) {
        const float4 row = STAGE ? palette[bone[k] * 3 + r] : bones[bone[k] * 3 + r];
        m[r] = make_float4(fmaf(share[k], row.x, m[r].x), fmaf(share[k], row.y, m[r].y), fmaf(share[k], row.z, m[r].z),
                           fmaf(share[k], row.w, m[r].w));
      }
    moved[i] = make_float4(turned(m[0], p, m[0].w), turned(m[1], p, m[1].w), turned(m[2], p, m[2].w), 1.0f);
    const float x = turned(m[0], normal, 0.0f), y = turned(m[1], normal, 0.0f), z = turned(m[2], normal, 0.0f);
    const float scale = rsqrtf(fmaf(x, x, fmaf(y, y, fmaf(z, z, 1e-20f))));
    facing[i] = make_float4(x * scale, y * scale, z * scale, 0.0f);
  }
}

void run_skinning(float4* moved, float4* facing, const float4* positions, const float4* normals, const uchar4* joints,
                  const float4* weights, const float4* bones, int n) {
  constexpr int vertices = 1;
  const int threads = 256, blocks = (n + threads * vertices - 1) / (threads * vertices);
  skinning<vertices, 0, 1><<<blocks, threads>>>(moved, facing, positions, normals, joints, weights, bones, n);
}
