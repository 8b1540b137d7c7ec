// A 5x5 median filter of a 16-bit image by forgetful selection, read directly or through a tile in shared memory.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kWidth = 3072, kHeight = 2048;

__device__ int clamped(const uint16_t* image, int x, int y) {
  return image[min(max(y, 0), kHeight - 1) * kWidth + min(max(x, 0), kWidth - 1)];
}

__device__ void order(int& low, int& high) {
  const int least = min(low, high);
  high = max(low, high), low = least;
}

// Neither the least nor the greatest of 14 values is the median of 25, so each round drops both and takes a new one.
__device__ __forceinline__ int middle(const int* window) {
  int kept[14];
#pragma unroll
  for (int i = 0; i < 13; ++i) kept[i] = window[i];
#pragma unroll
  for (int round = 0; round < 12; ++round) {
    kept[13] = window[13 + round];
#pragma unroll
    for (int i = round + 1; i < 14; ++i) order(kept[round], kept[i]);
#pragma unroll
    for (int i = round + 1; i < 13; ++i) order(kept[i], kept[13]);
  }
  return kept[12];
}

#pragma winnow tune(WIDE = pow2(16, 128), TALL = {2, 4, 8}, ROWS = {1, 2, 8}, STAGE = {0, 1})
#pragma winnow workload(in = random(kWidth * kHeight, 0, 4096), out = zeros(kWidth * kHeight))
template <int WIDE, int TALL, int ROWS, int STAGE>
__global__ void __launch_bounds__(WIDE* TALL) median(uint16_t* __restrict__ out, const uint16_t* __restrict__ in) {
  __shared__ uint16_t tile[STAGE ? TALL * ROWS + 4 : 1][WIDE + 4];
  const int left = blockIdx.x * WIDE, top = blockIdx.y * TALL * ROWS, x = threadIdx.x, y = threadIdx.y * ROWS;
  if (STAGE) {
    for (int i = threadIdx.y * WIDE + x; i < (TALL * ROWS + 4) * (WIDE + 4); i += WIDE * TALL) {
      const int row = i / (WIDE + 4), column = i % (WIDE + 4);
      tile[row][column] = clamped(in, left + column - 2, top + row - 2);
    }
    __syncthreads();
  }
  const auto pixel = [&](int column, int row) -> int {
    return STAGE ? tile[row][column] : clamped(in, left + column - 2, top + row - 2);
  };
  int window[25];
#pragma unroll
  for (int i = 0; i < 20; ++i) window[i + 5] = pixel(x + i % 5, y + i / 5);
#pragma unroll 1
  for (int r = 0; r < ROWS; ++r) {
    for (int i = 0; i < 20; ++i) window[i] = window[i + 5];
    for (int i = 0; i < 5; ++i) window[20 + i] = pixel(x + i, y + r + 4);
    out[(top + y + r) * kWidth + left + x] = middle(window);
  }
}

void run_median(uint16_t* out, const uint16_t* in) {
  constexpr int wide = 32, tall = 8, rows = 1;
  median<wide, tall, rows, 0><<<dim3(kWidth / wide, kHeight / (tall * rows)), dim3(wide, tall)>>>(out, in);
}
