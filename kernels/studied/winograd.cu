// The input transform of a Winograd F(4x4, 3x3) convolution: overlapping 6x6 patches of NHWC images become 36 matrices.
#include <cuda_runtime.h>

constexpr int kSide = 56, kChannels = 128, kAcross = kSide / 4, kTiles = kAcross * kAcross;

template <int Width>
struct alignas(4 * Width) Channels {
  float at[Width];
};

__device__ void transform(float& a, float& b, float& c, float& d, float& e, float& f) {
  const float p = fmaf(-4.0f, c, e), q = fmaf(-4.0f, b, d), r = e - c, s = d - b;
  a = fmaf(4.0f, a, fmaf(-5.0f, c, e));
  f = fmaf(4.0f, b, fmaf(-5.0f, d, f));
  b = p + q;
  c = p - q;
  d = fmaf(2.0f, s, r);
  e = fmaf(-2.0f, s, r);
}

#pragma winnow tune(WIDTH = {1, 2, 4}, TILES = {1, 2, 4}, block.x = pow2(16, 128), block.y = pow2(1, 8))
#pragma winnow where(block.x * WIDTH <= kChannels && block.x * block.y >= 32 && block.x * block.y * WIDTH <= 512)
#pragma winnow workload(images = 32, in = random(images * kSide * kSide * kChannels, -1, 1))
#pragma winnow workload(out = zeros(36 * images * kTiles * kChannels))
template <int WIDTH, int TILES>
__global__ void winograd(float* __restrict__ out, const float* __restrict__ in, int images) {
  using Pack = Channels<WIDTH>;
  constexpr int kPacks = kChannels / WIDTH;
  const int pack = blockIdx.x * blockDim.x + threadIdx.x, first = (blockIdx.y * blockDim.y + threadIdx.y) * TILES;
  const int tiles = images * kTiles;
  if (first >= tiles) return;
#pragma unroll 1
  for (int tile = first; tile < first + TILES; ++tile) {
    const int image = tile / kTiles, top = tile % kTiles / kAcross * 4 - 1, left = tile % kAcross * 4 - 1;
    const Pack* source = reinterpret_cast<const Pack*>(in) + image * kSide * kSide * kPacks + pack;
    Pack patch[36];
#pragma unroll
    for (int i = 0; i < 36; ++i) {
      const unsigned y = top + i / 6, x = left + i % 6;
      patch[i] = y < kSide && x < kSide ? source[(y * kSide + x) * kPacks] : Pack{};
    }
#pragma unroll
    for (int v = 0; v < WIDTH; ++v) {
      const auto at = [&](int y, int x) -> float& { return patch[y * 6 + x].at[v]; };
#pragma unroll
      for (int x = 0; x < 6; ++x) transform(at(0, x), at(1, x), at(2, x), at(3, x), at(4, x), at(5, x));
#pragma unroll
      for (int y = 0; y < 6; ++y) transform(at(y, 0), at(y, 1), at(y, 2), at(y, 3), at(y, 4), at(y, 5));
    }
#pragma unroll
    for (int i = 0; i < 36; ++i) reinterpret_cast<Pack*>(out)[(i * tiles + tile) * kPacks + pack] = patch[i];
  }
}

void run_winograd(float* out, const float* in, int images) {
  constexpr int width = 1, tiles = 1;
  const dim3 block(64, 2);
  const dim3 grid(kChannels / width / block.x, (images * kTiles / tiles + block.y - 1) / block.y);
  winograd<width, tiles><<<grid, block>>>(out, in, images);
}
