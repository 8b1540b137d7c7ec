// C = A * B in half precision on the tensor cores, through wmma. The side is a multiple of 256.
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

#define WARPS_M 2
#define WARPS_N 2
#define TILES_M 2
#define TILES_N 2
#define DEPTH 16
#define PAD 0
#define ROWS (WARPS_M * TILES_M * 16)
#define COLUMNS (WARPS_N * TILES_N * 16)
#define THREADS (WARPS_M * WARPS_N * 32)

#pragma winnow tune(WARPS_M = {1, 2, 4}, WARPS_N = {2, 4}, TILES_M = {1, 2, 4}, TILES_N = {1, 2, 4})
#pragma winnow tune(DEPTH = {16, 64}, PAD = {0, 8})
#pragma winnow where((ROWS * (DEPTH + PAD) + DEPTH * (COLUMNS + PAD)) * sizeof(__half) <= 49152)
#pragma winnow workload(n = 2048, a = random(n * n), b = random(n * n), c = zeros(n * n))
__global__ void __launch_bounds__(THREADS)
    hgemm(float* c, const __half* __restrict__ a, const __half* __restrict__ b, int n) {
  __shared__ __align__(32) __half as[ROWS][DEPTH + PAD];
  __shared__ __align__(32) __half bs[DEPTH][COLUMNS + PAD];
  const int row = threadIdx.x / 32 / WARPS_N * TILES_M * 16, column = threadIdx.x / 32 % WARPS_N * TILES_N * 16;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum[TILES_M][TILES_N];
  for (int i = 0; i < TILES_M; ++i)
    for (int j = 0; j < TILES_N; ++j) wmma::fill_fragment(sum[i][j], 0);
  a += blockIdx.y * ROWS * n;
  b += blockIdx.x * COLUMNS;
  for (int k0 = 0; k0 < n; k0 += DEPTH) {
#pragma unroll
    for (int base = 0; base < ROWS * DEPTH; base += 8 * THREADS)
      if (const int i = base + 8 * threadIdx.x; i < ROWS * DEPTH)
        *reinterpret_cast<uint4*>(&as[i / DEPTH][i % DEPTH]) =
            *reinterpret_cast<const uint4*>(&a[i / DEPTH * n + k0 + i % DEPTH]);
#pragma unroll
    for (int base = 0; base < DEPTH * COLUMNS; base += 8 * THREADS)
      if (const int i = base + 8 * threadIdx.x; i < DEPTH * COLUMNS)
        *reinterpret_cast<uint4*>(&bs[i / COLUMNS][i % COLUMNS]) =
            *reinterpret_cast<const uint4*>(&b[(k0 + i / COLUMNS) * n + i % COLUMNS]);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left[TILES_M];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> right;
      for (int i = 0; i < TILES_M; ++i) wmma::load_matrix_sync(left[i], &as[row + 16 * i][k], DEPTH + PAD);
      for (int j = 0; j < TILES_N; ++j) {
        wmma::load_matrix_sync(right, &bs[k][column + 16 * j], COLUMNS + PAD);
        for (int i = 0; i < TILES_M; ++i) wmma::mma_sync(sum[i][j], left[i], right, sum[i][j]);
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * ROWS + row) * n + blockIdx.x * COLUMNS + column;
  for (int i = 0; i < TILES_M; ++i)
    for (int j = 0; j < TILES_N; ++j) wmma::store_matrix_sync(c + 16 * (i * n + j), sum[i][j], n, wmma::mem_row_major);
}

void run_hgemm(float* c, const __half* a, const __half* b, int n) {
  hgemm<<<dim3(n / COLUMNS, n / ROWS), THREADS>>>(c, a, b, n);
}
