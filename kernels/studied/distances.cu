// Squared distances between all pairs from two sets of points, with tiles in shared memory and in registers.
#include <cuda_runtime.h>

#define SIDE 16
#define ROWS 2
#define COLUMNS 2
#define DEPTH 16

constexpr int kDimensions = 64;

#pragma winnow tune(SIDE = {8, 16, 32}, ROWS = pow2(1, 8), COLUMNS = {1, 2, 4}, DEPTH = {8, 16, 32})
#pragma winnow where(SIDE * (ROWS + COLUMNS) <= 256)
#pragma winnow workload(n = 4096, queries = random(n * kDimensions), points = random(n * kDimensions))
#pragma winnow workload(out = zeros(n * n))
__global__ void __launch_bounds__(SIDE* SIDE)
    distances(float* __restrict__ out, const float* __restrict__ queries, const float* __restrict__ points, int n) {
  __shared__ float query_tile[SIDE * ROWS][DEPTH + 1], point_tile[SIDE * COLUMNS][DEPTH + 1];
  const int thread = threadIdx.y * SIDE + threadIdx.x;
  const int top = blockIdx.y * SIDE * ROWS, left = blockIdx.x * SIDE * COLUMNS;
  float sum[ROWS][COLUMNS] = {};
#pragma unroll 1
  for (int start = 0; start < kDimensions; start += DEPTH) {
    for (int i = thread; i < SIDE * ROWS * DEPTH; i += SIDE * SIDE)
      query_tile[i / DEPTH][i % DEPTH] = queries[(top + i / DEPTH) * kDimensions + start + i % DEPTH];
    for (int i = thread; i < SIDE * COLUMNS * DEPTH; i += SIDE * SIDE)
      point_tile[i / DEPTH][i % DEPTH] = points[(left + i / DEPTH) * kDimensions + start + i % DEPTH];
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < DEPTH; ++k)
      for (int r = 0; r < ROWS; ++r)
        for (int c = 0; c < COLUMNS; ++c) {
          const float gap = query_tile[r * SIDE + threadIdx.y][k] - point_tile[c * SIDE + threadIdx.x][k];
          sum[r][c] = fmaf(gap, gap, sum[r][c]);
        }
    __syncthreads();
  }
  for (int r = 0; r < ROWS; ++r)
    for (int c = 0; c < COLUMNS; ++c)
      out[(top + r * SIDE + threadIdx.y) * n + left + c * SIDE + threadIdx.x] = sum[r][c];
}

// n is a multiple of 256.
void run_distances(float* out, const float* queries, const float* points, int n) {
  distances<<<dim3(n / (SIDE * COLUMNS), n / (SIDE * ROWS)), dim3(SIDE, SIDE)>>>(out, queries, points, n);
}
