// A matrix product with no shared memory, as a first version is written. It stresses L1's bandwidth and capacity.
#include <cuda_runtime.h>

#define ROWS 1
#define COLUMNS 1

#pragma winnow tune(ROWS = {1, 2, 4, 8}, COLUMNS = {1, 2, 4}, block.x = pow2(4, 128), block.y = {1, 4, 8, 32})
#pragma winnow where(block.x * block.y >= 32 && block.x * block.y <= 512)
#pragma winnow workload(n = 1024, a = random(n * n), b = random(n * n), c = zeros(n * n))
__global__ void matmul(float* c, const float* a, const float* b, int n) {
  const int column = blockIdx.x * blockDim.x * COLUMNS + threadIdx.x;
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
  float sum[ROWS][COLUMNS] = {};
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < ROWS; ++i)
      for (int j = 0; j < COLUMNS; ++j) sum[i][j] += a[(row + i) * n + k] * b[k * n + column + j * blockDim.x];
  for (int i = 0; i < ROWS; ++i)
    for (int j = 0; j < COLUMNS; ++j) c[(row + i) * n + column + j * blockDim.x] = sum[i][j];
}

void run_matmul(float* c, const float* a, const float* b, int n) {
  const dim3 block(16, 8);
  matmul<<<dim3(n / (block.x * COLUMNS), n / (block.y * ROWS)), block>>>(c, a, b, n);
}
