// A sparse matrix with rows of equal length, times a vector: gathers, and a sum by shuffles.
#include <cuda_runtime.h>

#pragma winnow tune(LANES = pow2(1, 32), UNROLL = {1, 2, 4}, threads = pow2(32, 1024))
#pragma winnow where(LANES * UNROLL <= 64)
#pragma winnow workload(rows = 1 << 18, length = 64, columns = random(rows * length, 0, rows))
#pragma winnow workload(values = random(rows * length), x = random(rows), y = zeros(rows))
#pragma winnow check(rtol = 1e-4)
template <int LANES, int UNROLL>
__global__ void spmv(float* __restrict__ y, const float* __restrict__ values, const int* __restrict__ columns,
                     const float* __restrict__ x, int rows, int length) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / LANES;
  float sum = 0;
  if (row < rows) {
#pragma unroll UNROLL
    for (int k = thread % LANES; k < length; k += LANES) sum += values[row * length + k] * x[columns[row * length + k]];
  }
  for (int distance = LANES / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance, LANES);
  if (row < rows && thread % LANES == 0) y[row] = sum;
}

void run_spmv(float* y, const float* values, const int* columns, const float* x, int rows, int length) {
  constexpr int lanes = 4;
  const int threads = 128;
  spmv<lanes, 1><<<(rows * lanes + threads - 1) / threads, threads>>>(y, values, columns, x, rows, length);
}
