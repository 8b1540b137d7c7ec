// Correlates each row with a pattern. Tiles arrive in shared memory by asynchronous copies, several stages ahead.
#include <cuda_pipeline.h>

#define THREADS 128
#define STAGES 1
#define TILES 8

constexpr int kTaps = 16;

#pragma winnow tune(THREADS = pow2(32, 512), STAGES = {1, 2, 3, 4}, TILES = pow2(1, 32))
#pragma winnow workload(n = 1 << 25, in = random(n + kTaps), pattern = random(kTaps), out = zeros(n))
__global__ void correlate(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ pattern) {
  constexpr int kTile = 4 * THREADS;
  __shared__ __align__(16) float stages[STAGES][kTile + kTaps];
  const int first = blockIdx.x * TILES * kTile;
  const auto fetch = [&](int tile) {
    for (int i = 4 * threadIdx.x; tile < TILES && i < kTile + kTaps; i += kTile)
      __pipeline_memcpy_async(&stages[tile % STAGES][i], &in[first + tile * kTile + i], 16);
    __pipeline_commit();
  };
  float weight[kTaps];
  for (int t = 0; t < kTaps; ++t) weight[t] = pattern[t];
  for (int tile = 0; tile < STAGES - 1; ++tile) fetch(tile);
#pragma unroll 1
  for (int tile = 0; tile < TILES; ++tile) {
    fetch(tile + STAGES - 1);
    __pipeline_wait_prior(STAGES - 1);
    __syncthreads();
    for (int k = 0; k < 4; ++k) {
      float sum = 0;
      for (int t = 0; t < kTaps; ++t) sum = fmaf(weight[t], stages[tile % STAGES][k * THREADS + threadIdx.x + t], sum);
      out[first + tile * kTile + k * THREADS + threadIdx.x] = sum;
    }
    __syncthreads();
  }
}

// n is a multiple of 2^16.
void run_correlate(float* out, const float* in, const float* pattern, int n) {
  correlate<<<n / (4 * THREADS * TILES), THREADS>>>(out, in, pattern);
}
