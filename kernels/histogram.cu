// Counts bytes into 256 bins, with global atomics alone or through copies of the bins in shared memory.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kBins = 256;
constexpr int kCopies = 1;
constexpr int kBytes = 1;

struct alignas(kBytes) Bytes {
  uint8_t value[kBytes];
};

#pragma winnow tune(threads = pow2(64, 1024), blocks = {66, 132, 264, 1056, 4224, 16896})
#pragma winnow tune(kCopies = {0, 1, 8}, kBytes = {1, 4, 16})
#pragma winnow workload(n = 1 << 25, data = random(n), bins = zeros(kBins))
__global__ void histogram(unsigned* bins, const uint8_t* __restrict__ data, int n) {
  constexpr int kCells = kCopies > 0 ? kCopies * kBins : 1;
  __shared__ unsigned cells[kCells];
  if constexpr (kCopies > 0) {
    for (int i = threadIdx.x; i < kCells; i += blockDim.x) cells[i] = 0;
    __syncthreads();
  }
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / kBytes; i += gridDim.x * blockDim.x) {
    const Bytes bytes = reinterpret_cast<const Bytes*>(data)[i];
    for (int b = 0; b < kBytes; ++b) {
      if constexpr (kCopies > 0)
        atomicAdd(&cells[bytes.value[b] * kCopies + threadIdx.x % (kCells / kBins + (kCopies == 0))], 1);
      else
        atomicAdd(&bins[bytes.value[b]], 1);
    }
  }
  if constexpr (kCopies > 0) {
    __syncthreads();
    for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) {
      unsigned sum = 0;
      for (int copy = 0; copy < kCopies; ++copy) sum += cells[bin * kCopies + copy];
      atomicAdd(&bins[bin], sum);
    }
  }
}

// n is a multiple of 16.
void run_histogram(unsigned* bins, const uint8_t* data, int n) {
  int threads = 256, blocks = 264;
  histogram<<<blocks, threads>>>(bins, data, n);
}
