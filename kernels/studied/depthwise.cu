// A 3x3 depthwise convolution with ReLU6, channels last: each thread makes a run of pixels for a few channels.
#include <cuda_runtime.h>

constexpr int kSide = 56, kChannels = 192;

template <int Count>
struct alignas(4 * Count) Floats {
  float at[Count];
};

#pragma winnow tune(VECTOR = {1, 2, 4}, PIXELS = {1, 2, 4, 7, 8}, threads = {32, 64, 96, 128, 192, 256})
#pragma winnow workload(images = 32, in = random(images * kSide * kSide * kChannels))
#pragma winnow workload(weights = random(9 * kChannels, -1, 1), out = zeros(images * kSide * kSide * kChannels))
template <int VECTOR, int PIXELS>
__global__ void depthwise(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ weights,
                          int images) {
  using Pack = Floats<VECTOR>;
  constexpr int kPacks = kChannels / VECTOR, kRuns = kSide / PIXELS;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, channel = thread % kPacks;
  const int left = thread / kPacks % kRuns * PIXELS, row = thread / (kPacks * kRuns), y = row % kSide;
  if (row >= images * kSide) return;
  Pack sum[PIXELS] = {};
#pragma unroll
  for (int dy = -1; dy <= 1; ++dy) {
    if (y + dy < 0 || y + dy >= kSide) continue;
    Pack line[PIXELS + 2] = {};
#pragma unroll
    for (int p = 0; p < PIXELS + 2; ++p) {
      const int x = left + p - 1;
      if (x >= 0 && x < kSide) line[p] = reinterpret_cast<const Pack*>(in)[((row + dy) * kSide + x) * kPacks + channel];
    }
#pragma unroll
    for (int dx = 0; dx < 3; ++dx) {
      const Pack weight = reinterpret_cast<const Pack*>(weights)[((dy + 1) * 3 + dx) * kPacks + channel];
      for (int p = 0; p < PIXELS; ++p)
        for (int v = 0; v < VECTOR; ++v) sum[p].at[v] = fmaf(weight.at[v], line[p + dx].at[v], sum[p].at[v]);
    }
  }
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) {
    for (int v = 0; v < VECTOR; ++v) sum[p].at[v] = fminf(fmaxf(sum[p].at[v], 0.0f), 6.0f);
    reinterpret_cast<Pack*>(out)[(row * kSide + left + p) * kPacks + channel] = sum[p];
  }
}

void run_depthwise(float* out, const float* in, const float* weights, int images) {
  constexpr int vector = 1, pixels = 1;
  const int threads = 256, work = images * kSide * (kSide / pixels) * (kChannels / vector);
  depthwise<vector, pixels><<<(work + threads - 1) / threads, threads>>>(out, in, weights, images);
}
