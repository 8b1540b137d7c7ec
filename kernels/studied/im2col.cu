// Unfolds the padded 3x3 patches of planar images into the columns of a matrix: nine stores for each input.
#include <cuda_runtime.h>

#pragma winnow tune(TAPS = {1, 3, 9}, ITEMS = pow2(1, 8), STREAM = {0, 1}, threads = pow2(64, 512))
#pragma winnow workload(planes = 16 * 64, side = 56, in = random(planes * side * side))
#pragma winnow workload(out = zeros(planes * 9 * side * side))
template <int TAPS, int ITEMS, int STREAM>
__global__ void im2col(float* __restrict__ out, const float* __restrict__ in, int planes, int side) {
  const int area = side * side;
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * blockDim.x + threadIdx.x;
    if (i >= planes * area) return;
    const int plane = i / area, pixel = i % area, y = pixel / side, x = pixel % side;
#pragma unroll
    for (int t = 0; t < TAPS; ++t) {
      const int tap = TAPS == 9 ? t : blockIdx.y * TAPS + t, dy = tap / 3 - 1, dx = tap % 3 - 1;
      const bool inside = y + dy >= 0 && y + dy < side && x + dx >= 0 && x + dx < side;
      const float value = inside ? in[i + dy * side + dx] : 0.0f;
      float* target = out + (plane * 9 + tap) * area + pixel;
      if (STREAM)
        __stcs(target, value);
      else
        *target = value;
    }
  }
}

void run_im2col(float* out, const float* in, int planes, int side) {
  constexpr int taps = 9, items = 1;
  const int threads = 256;
  const dim3 grid((planes * side * side - 1) / (threads * items) + 1, 9 / taps);
  im2col<taps, items, 0><<<grid, threads>>>(out, in, planes, side);
}
