// a = b + s * c, with any number of blocks. It stresses DRAM, the block launch rate and the tail.
#include <cuda_runtime.h>

#pragma winnow tune(ITEMS = {1, 2, 4, 8}, BLOCKED = {0, 1}, threads = pow2(32, 1024), rounds = {1, 8, 64, 100})
#pragma winnow workload(n = 40'000'000, s = 3, a = zeros(n), b = random(n), c = random(n))
template <int ITEMS, bool BLOCKED>
__global__ void triad(float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ c, float s, int n) {
  for (int base = blockIdx.x * blockDim.x * ITEMS; base < n; base += gridDim.x * blockDim.x * ITEMS)
    for (int item = 0; item < ITEMS; ++item) {
      const int i = base + (BLOCKED ? threadIdx.x * ITEMS + item : item * blockDim.x + threadIdx.x);
      if (i < n) a[i] = b[i] + s * c[i];
    }
}

void run_triad(float* a, const float* b, const float* c, float s, int n) {
  constexpr int items = 1;
  const int threads = 256, rounds = 1, each = threads * items * rounds;
  triad<items, false><<<(n + each - 1) / each, threads>>>(a, b, c, s, n);
}
