// One level of the reversible 5/3 wavelet transform of a lossless image codec: lifting along the rows, then down the
// columns, into four subbands. A thread walks down ROWS blocks of 2 x 2 samples.
#include <cuda_runtime.h>

// The low and the high coefficient of columns 2 x and 2 x + 1. The image is mirrored at its edges.
template <int PAIRED>
__device__ int2 lift_row(const short* __restrict__ image, int x, int y, int width, int height) {
  const short* row = image + (y < height ? abs(y) : 2 * height - 2 - y) * width;
  const int left = max(2 * x - 2, 0), right = min(2 * x + 2, width - 2);
  short2 before, here;
  if (PAIRED) {
    before = *reinterpret_cast<const short2*>(row + left);
    here = *reinterpret_cast<const short2*>(row + 2 * x);
  } else {
    before = make_short2(row[left], row[left + 1]);
    here = make_short2(row[2 * x], row[2 * x + 1]);
  }
  const int high = here.y - ((here.x + row[right]) >> 1);
  const int earlier = x > 0 ? before.y - ((before.x + here.x) >> 1) : high;
  return make_int2(here.x + ((earlier + high + 2) >> 2), high);
}

__device__ int2 detail(int2 above, int2 odd, int2 below) {
  return make_int2(odd.x - ((above.x + below.x) >> 1), odd.y - ((above.y + below.y) >> 1));
}

#pragma winnow tune(ROWS = pow2(1, 16), PAIRED = {0, 1}, block.x = {32, 64, 128}, block.y = pow2(1, 8))
#pragma winnow workload(width = 7680, height = 4320, image = random(width * height, -2048, 2048))
#pragma winnow workload(bands = zeros(width * height))
template <int ROWS, int PAIRED>
__global__ void wavelet(short* __restrict__ bands, const short* __restrict__ image, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, first = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
  if (x >= width / 2 || first >= height / 2) return;
  const auto lifted = [&](int y) { return lift_row<PAIRED>(image, x, y, width, height); };
  int2 even = lifted(2 * first), earlier = detail(lifted(2 * first - 2), lifted(2 * first - 1), even);
#pragma unroll 4
  for (int step = 0; step < ROWS; ++step) {
    const int y = first + step, upper = y * width + x, lower = upper + height / 2 * width;
    const int2 next = lifted(2 * y + 2), high = detail(even, lifted(2 * y + 1), next);
    bands[upper] = even.x + ((earlier.x + high.x + 2) >> 2);
    bands[upper + width / 2] = even.y + ((earlier.y + high.y + 2) >> 2);
    bands[lower] = high.x;
    bands[lower + width / 2] = high.y;
    even = next, earlier = high;
  }
}

// width is even, and height is a multiple of 32.
void run_wavelet(short* bands, const short* image, int width, int height) {
  constexpr int rows = 2;
  const dim3 block(32, 8);
  const dim3 grid((width / 2 + block.x - 1) / block.x, (height / 2 / rows + block.y - 1) / block.y);
  wavelet<rows, 0><<<grid, block>>>(bands, image, width, height);
}
