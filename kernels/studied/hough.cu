// The Hough transform: each edge point votes, at every angle, for the line that passes through it.
#include <cuda_runtime.h>

// Points lie within 360 pixels of the centre on each axis, and so less than kBins / 2 from it.
constexpr int kAngles = 180, kBins = 1024;

#pragma winnow tune(ANGLES = {1, 2, 4}, PRIVATE = {0, 1}, threads = pow2(128, 1024), slices = {1, 4, 16, 32})
#pragma winnow workload(n = 1 << 16, points = random(n, -360, 360), votes = zeros(kAngles * kBins))
template <int ANGLES, int PRIVATE>
__global__ void hough(unsigned* votes, const float2* __restrict__ points, int n) {
  __shared__ unsigned own[PRIVATE ? ANGLES * kBins : 1];
  const int first = blockIdx.x * ANGLES;
  if (PRIVATE) {
    for (int i = threadIdx.x; i < ANGLES * kBins; i += blockDim.x) own[i] = 0;
    __syncthreads();
  }
  float sine[ANGLES], cosine[ANGLES];
#pragma unroll
  for (int a = 0; a < ANGLES; ++a) __sincosf(__fmul_rn(first + a, 3.14159265f / kAngles), &sine[a], &cosine[a]);
  unsigned* target = PRIVATE ? own : votes + first * kBins;
  for (int i = blockIdx.y * blockDim.x + threadIdx.x; i < n; i += gridDim.y * blockDim.x) {
    const float2 point = points[i];
#pragma unroll
    for (int a = 0; a < ANGLES; ++a) {
      const int bin = __float2int_rn(fmaf(point.x, cosine[a], fmaf(point.y, sine[a], kBins / 2)));
      atomicAdd(target + a * kBins + bin, 1u);
    }
  }
  if (PRIVATE) {
    __syncthreads();
    for (int i = threadIdx.x; i < ANGLES * kBins; i += blockDim.x)
      if (own[i] != 0) atomicAdd(votes + first * kBins + i, own[i]);
  }
}

void run_hough(unsigned* votes, const float2* points, int n) {
  constexpr int angles = 1;
  const int threads = 256, slices = 4;
  hough<angles, 1><<<dim3(kAngles / angles, slices), threads>>>(votes, points, n);
}
