// Stereo matching: the shift at which each 5 x 5 window of one image differs least from the other image.
#include <cuda_runtime.h>

#define BLOCK_X 32
#define BLOCK_Y 8
#define ROWS 1
#define TILED 1

// The images have kMargin more columns, and kWindow - 1 more rows, than the result.
constexpr int kWindow = 5, kShifts = 32, kMargin = 64;

#pragma winnow tune(BLOCK_X = pow2(16, 128), BLOCK_Y = {2, 4, 8}, ROWS = {1, 2, 4}, TILED = {0, 1})
#pragma winnow where(BLOCK_X* BLOCK_Y <= 512)
#pragma winnow workload(width = 1280, height = 960, shifts = zeros(width * height))
#pragma winnow workload(left = random((width + kMargin) * (height + kWindow - 1), 0, 256))
#pragma winnow workload(right = random((width + kMargin) * (height + kWindow - 1), 0, 256))
__global__ void __launch_bounds__(BLOCK_X* BLOCK_Y)
    disparity(unsigned char* __restrict__ shifts, const unsigned char* __restrict__ left,
              const unsigned char* __restrict__ right, int width) {
  constexpr int kLines = ROWS + kWindow - 1;
  constexpr int kHigh = BLOCK_Y * ROWS + kWindow - 1, kWide = BLOCK_X + kWindow - 1 + kShifts;
  __shared__ unsigned char tile[TILED ? kHigh : 1][kWide];
  const int pitch = width + kMargin, x0 = blockIdx.x * BLOCK_X, y0 = blockIdx.y * BLOCK_Y * ROWS;
  const int x = x0 + threadIdx.x, y = y0 + threadIdx.y * ROWS;
  if (TILED) {
    for (int row = threadIdx.y; row < kHigh; row += BLOCK_Y)
      for (int column = threadIdx.x; column < kWide; column += BLOCK_X)
        tile[row][column] = left[(y0 + row) * pitch + x0 + column];
    __syncthreads();
  }
  int own[kLines][kWindow];
#pragma unroll
  for (int line = 0; line < kLines; ++line)
    for (int i = 0; i < kWindow; ++i) own[line][i] = right[(y + line) * pitch + x + i];
  unsigned best[ROWS];
  for (unsigned& key : best) key = ~0u;
#pragma unroll 1
  for (int shift = 0; shift < kShifts; ++shift) {
    unsigned sums[kLines] = {};
#pragma unroll
    for (int line = 0; line < kLines; ++line)
      for (int i = 0; i < kWindow; ++i) {
        const int other =
            TILED ? tile[threadIdx.y * ROWS + line][threadIdx.x + shift + i] : left[(y + line) * pitch + x + shift + i];
        sums[line] = __sad(own[line][i], other, sums[line]);
      }
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      unsigned cost = 0;
      for (int line = 0; line < kWindow; ++line) cost += sums[row + line];
      best[row] = min(best[row], cost * kShifts + shift);
    }
  }
  for (int row = 0; row < ROWS; ++row) shifts[(y + row) * width + x] = best[row] % kShifts;
}

// width is a multiple of 128, and height of 32.
void run_disparity(unsigned char* shifts, const unsigned char* left, const unsigned char* right, int width,
                   int height) {
  disparity<<<dim3(width / BLOCK_X, height / (BLOCK_Y * ROWS)), dim3(BLOCK_X, BLOCK_Y)>>>(shifts, left, right, width);
}
