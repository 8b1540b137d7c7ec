// A moving average over chunks of a signal, which cp.async brings into a ring of stages in shared memory.
#include <cuda_pipeline.h>

constexpr int kWindow = 8;
constexpr int kThreads = 128;
constexpr int kStages = 1;
constexpr int kFloats = 1;  // that each thread copies at once
constexpr int kChunk = kThreads * kFloats;

#pragma winnow tune(kThreads = pow2(64, 512), kStages = {1, 2, 4, 6}, kFloats = {1, 2, 4})
#pragma winnow tune(blocks = {128, 256, 1024, 8192})
#pragma winnow workload(n = 1 << 25, in = random(n), out = zeros(n))
__global__ void smooth(float* __restrict__ out, const float* __restrict__ in, int n) {
  __shared__ __align__(16) float ring[kStages][kChunk];
  const int chunks = n / kChunk / gridDim.x, first = blockIdx.x * chunks * kChunk;
  const auto fetch = [&](int chunk) {
    const int own = threadIdx.x * kFloats;
    if (chunk < chunks)
      __pipeline_memcpy_async(&ring[chunk % kStages][own], in + first + chunk * kChunk + own, 4 * kFloats);
    __pipeline_commit();
  };
  for (int chunk = 0; chunk < kStages - 1; ++chunk) fetch(chunk);
#pragma unroll 1
  for (int chunk = 0; chunk < chunks; ++chunk) {
    fetch(chunk + kStages - 1);
    __pipeline_wait_prior(kStages - 1);
    __syncthreads();
    for (int f = 0; f < kFloats; ++f) {
      const int at = threadIdx.x + f * kThreads;
      float sum = 0;
      for (int w = 0; w < kWindow; ++w) sum += ring[chunk % kStages][at / 64 * 64 + (at + w) % 64];
      out[first + chunk * kChunk + at] = sum / kWindow;
    }
    __syncthreads();
  }
}

// n is a multiple of 1 << 24. Each run of 64 samples wraps around.
void run_smooth(float* out, const float* in, int n) {
  const int blocks = 1024;
  smooth<<<blocks, kThreads>>>(out, in, n);
}
