// A matrix times a vector, with 1 to 32 lanes for each row. It stresses strided reads and loads in flight.
#include <cuda_runtime.h>

#define LANES 32
#define ROWS 1
#define UNROLL 1

#pragma winnow tune(LANES = pow2(1, 32), ROWS = {1, 2, 4}, UNROLL = {1, 4, 16}, threads = {64, 256, 1024})
#pragma winnow workload(rows = 16384, n = 4096, a = random(rows * n), x = random(n), y = zeros(rows))
#pragma winnow check(rtol = 1e-4)
__global__ void gemv(float* __restrict__ y, const float* __restrict__ a, const float* __restrict__ x, int n) {
  constexpr int kUnroll = UNROLL;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / LANES * ROWS, lane = thread % LANES;
  float sum[ROWS] = {};
#pragma unroll kUnroll
  for (int i = lane; i < n; i += LANES)
    for (int r = 0; r < ROWS; ++r) sum[r] += a[(row + r) * n + i] * x[i];
  for (int r = 0; r < ROWS; ++r) {
    for (int distance = LANES / 2; distance > 0; distance /= 2) sum[r] += __shfl_xor_sync(0xffffffff, sum[r], distance);
    if (lane == 0) y[row + r] = sum[r];
  }
}

void run_gemv(float* y, const float* a, const float* x, int rows, int n) {
  const int threads = 256;
  gemv<<<rows / ROWS * LANES / threads, threads>>>(y, a, x, n);
}
