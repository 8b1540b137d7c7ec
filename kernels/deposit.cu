// Adds weights into cells, directly or through a copy in shared memory. It stresses floating-point atomics.
#include <cuda_runtime.h>

constexpr int kCells = 512;

#pragma winnow tune(COPIES = {0, 1, 4, 16}, threads = pow2(64, 1024), items = {1, 4, 16, 64, 256})
#pragma winnow workload(n = 1 << 23, cell = random(n, 0, kCells), weight = random(n), sums = zeros(kCells))
#pragma winnow check(rtol = 1e-3)
template <int COPIES>
__global__ void deposit(float* sums, const int* __restrict__ cell, const float* __restrict__ weight, int n) {
  __shared__ float own[COPIES * kCells + 1];
  for (int i = threadIdx.x; i < COPIES * kCells; i += blockDim.x) own[i] = 0;
  __syncthreads();
  float* target = COPIES == 0 ? sums : own + (threadIdx.x & (COPIES - 1)) * kCells;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(target + cell[i], weight[i]);
  __syncthreads();
  for (int i = threadIdx.x; COPIES > 0 && i < kCells; i += blockDim.x) {
    float sum = 0;
    for (int copy = 0; copy < COPIES; ++copy) sum += own[copy * kCells + i];
    atomicAdd(sums + i, sum);
  }
}

void run_deposit(float* sums, const int* cell, const float* weight, int n) {
  const int threads = 256, items = 4;
  deposit<1><<<(n + threads * items - 1) / (threads * items), threads>>>(sums, cell, weight, n);
}
