// Converts a video frame from NV12 to three bytes of RGB for each pixel, stored as bytes or as words.
#include <cuda_runtime.h>

template <int N>
struct alignas(N) Bytes {
  unsigned char at[N];
};

__device__ inline unsigned to_byte(int fixed_point) { return min(max(fixed_point >> 8, 0), 255); }

#pragma winnow tune(PIXELS = {2, 4, 8, 16}, WORDS = {0, 1}, block.x = pow2(16, 128), block.y = {1, 2, 4})
#pragma winnow where((WORDS == 0 || PIXELS >= 4) && block.x * block.y >= 32)
#pragma winnow workload(width = 8192, height = 4320, rgb = zeros(3 * width * height))
#pragma winnow workload(luma = random(width * height, 16, 236), chroma = random(width * height / 2, 16, 241))
template <int PIXELS, int WORDS>
__global__ void nv12(unsigned char* __restrict__ rgb, const unsigned char* __restrict__ luma,
                     const unsigned char* __restrict__ chroma, int width) {
  const int x = (blockIdx.x * blockDim.x + threadIdx.x) * PIXELS, y = blockIdx.y * blockDim.y + threadIdx.y;
  const Bytes<PIXELS> light = *reinterpret_cast<const Bytes<PIXELS>*>(luma + y * width + x);
  const Bytes<PIXELS> colour = *reinterpret_cast<const Bytes<PIXELS>*>(chroma + y / 2 * width + x);
  unsigned made[3 * PIXELS];
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) {
    const int grey = 298 * (light.at[p] - 16) + 128, u = colour.at[p & ~1] - 128, v = colour.at[p | 1] - 128;
    made[3 * p] = to_byte(grey + 409 * v);
    made[3 * p + 1] = to_byte(grey - 100 * u - 208 * v);
    made[3 * p + 2] = to_byte(grey + 516 * u);
  }
  unsigned char* target = rgb + 3 * (y * width + x);
  if (WORDS) {
#pragma unroll
    for (int i = 0; i + 3 < 3 * PIXELS; i += 4)
      *reinterpret_cast<unsigned*>(target + i) = made[i] | made[i + 1] << 8 | made[i + 2] << 16 | made[i + 3] << 24;
  } else {
#pragma unroll
    for (int i = 0; i < 3 * PIXELS; ++i) target[i] = static_cast<unsigned char>(made[i]);
  }
}

// width is a multiple of 2048, and height of 4.
void run_nv12(unsigned char* rgb, const unsigned char* luma, const unsigned char* chroma, int width, int height) {
  constexpr int pixels = 2;
  const dim3 block(64, 4);
  nv12<pixels, 0><<<dim3(width / (block.x * pixels), height / block.y), block>>>(rgb, luma, chroma, width);
}
