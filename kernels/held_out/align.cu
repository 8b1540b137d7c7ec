// Smith-Waterman scores with affine gaps: each thread aligns a read to its window, a strip of rows at a time.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kRead = 64, kWindow = 128, kMatch = 2, kMismatch = -3, kOpen = 5, kExtend = 2;

#pragma winnow tune(ROWS = pow2(2, 32), UNROLL = {1, 2, 4}, threads = pow2(32, 256))
#pragma winnow workload(pairs = 60000, reads = random(pairs * kRead, 0, 4), windows = random(pairs * kWindow, 0, 4))
#pragma winnow workload(scores = zeros(pairs))
template <int ROWS, int UNROLL>
__global__ void align(int* __restrict__ scores, const uint8_t* __restrict__ reads, const uint8_t* __restrict__ windows,
                      int pairs) {
  const int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  short2 border[kWindow];  // The score and the vertical gap's score in the last row of the strip above.
  int best = 0;
#pragma unroll 1
  for (int top = 0; top < kRead; top += ROWS) {
    int base[ROWS], left[ROWS] = {}, across[ROWS] = {}, corner = 0;
#pragma unroll
    for (int r = 0; r < ROWS; ++r) base[r] = reads[(top + r) * pairs + pair];
#pragma unroll UNROLL
    for (int column = 0; column < kWindow; ++column) {
      const int letter = windows[column * pairs + pair];
      const short2 above = top > 0 ? border[column] : make_short2(0, 0);
      int score = above.x, down = above.y, diagonal = corner;
      corner = score;
#pragma unroll
      for (int r = 0; r < ROWS; ++r) {
        down = max(down - kExtend, score - kOpen);
        across[r] = max(across[r] - kExtend, left[r] - kOpen);
        score = max(max(diagonal + (base[r] == letter ? kMatch : kMismatch), 0), max(down, across[r]));
        diagonal = left[r];
        left[r] = score;
        best = max(best, score);
      }
      border[column] = make_short2(score, down);
    }
  }
  scores[pair] = best;
}

void run_align(int* scores, const uint8_t* reads, const uint8_t* windows, int pairs) {
  const int threads = 128;
  align<8, 1><<<(pairs + threads - 1) / threads, threads>>>(scores, reads, windows, pairs);
}
