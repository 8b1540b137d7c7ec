// Bilinear demosaicing of an RGGB sensor's bytes into pixels of three bytes, stored one by one or packed into words.
#include <cuda_runtime.h>

#include <cstdint>

__device__ int mirrored(int i, int size) { return i < 0 ? -i : i >= size ? 2 * size - 2 - i : i; }

#pragma winnow tune(PIXELS = pow2(1, 8), PACKED = {0, 1}, block.x = pow2(16, 256), block.y = pow2(1, 16))
#pragma winnow where(block.x * block.y >= 64 && block.x * block.y <= 512 && (PACKED == 0 || PIXELS >= 4))
#pragma winnow workload(width = 6000, height = 4000, raw = random(width * height, 0, 256))
#pragma winnow workload(rgb = zeros(3 * width * height))
template <int PIXELS, int PACKED>
__global__ void demosaic(uint8_t* __restrict__ rgb, const uint8_t* __restrict__ raw, int width, int height) {
  const int left = (blockIdx.x * blockDim.x + threadIdx.x) * PIXELS, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (left >= width || y >= height) return;
  uint32_t window[3][PIXELS + 2], bytes[3 * PIXELS];
#pragma unroll
  for (int row = 0; row < 3; ++row) {
    const uint8_t* line = raw + mirrored(y + row - 1, height) * width;
    window[row][0] = line[mirrored(left - 1, width)];
    for (int p = 0; p < PIXELS; ++p) window[row][p + 1] = line[left + p];
    window[row][PIXELS + 1] = line[mirrored(left + PIXELS, width)];
  }
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) {
    const uint32_t own = window[1][p + 1], sides = window[1][p] + window[1][p + 2];
    const uint32_t ends = window[0][p + 1] + window[2][p + 1];
    const uint32_t corners = window[0][p] + window[0][p + 2] + window[2][p] + window[2][p + 2];
    const bool blue_row = y & 1, green = (left + p + y) & 1;
    const uint32_t this_row = green ? (sides + 1) / 2 : own, other_row = green ? (ends + 1) / 2 : (corners + 2) / 4;
    bytes[3 * p] = blue_row ? other_row : this_row;
    bytes[3 * p + 1] = green ? own : (sides + ends + 2) / 4;
    bytes[3 * p + 2] = blue_row ? this_row : other_row;
  }
  uint8_t* target = rgb + 3 * (y * width + left);
  if (PACKED) {
#pragma unroll
    for (int i = 0; i + 3 < 3 * PIXELS; i += 4)
      *reinterpret_cast<uint32_t*>(target + i) = bytes[i] | bytes[i + 1] << 8 | bytes[i + 2] << 16 | bytes[i + 3] << 24;
  } else {
#pragma unroll
    for (int i = 0; i < 3 * PIXELS; ++i) target[i] = bytes[i];
  }
}

// width is a multiple of 8.
void run_demosaic(uint8_t* rgb, const uint8_t* raw, int width, int height) {
  constexpr int pixels = 1;
  const dim3 block(32, 8);
  const dim3 grid((width / pixels + block.x - 1) / block.x, (height + block.y - 1) / block.y);
  demosaic<pixels, 0><<<grid, block>>>(rgb, raw, width, height);
}
