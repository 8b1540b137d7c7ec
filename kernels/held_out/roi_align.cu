// RoIAlign of an object detector, channels last: each box becomes 7 x 7 bins, each the mean of four bilinear samples.
#include <cuda_runtime.h>

constexpr int kChannels = 256, kSide = 7;

template <int Width>
struct alignas(4 * Width) Floats {
  float part[Width];
};

#pragma winnow tune(WIDTH = {1, 2, 4}, BINS = {1, 7}, UNROLL = {1, 4}, block.x = {16, 32, 64}, block.y = {2, 4, 8})
#pragma winnow workload(boxes = 1024, width = 304, height = 200, features = random(width * height * kChannels, -1, 1))
#pragma winnow workload(corners = random(boxes), sizes = random(boxes, 7, 42))
#pragma winnow workload(out = zeros(boxes * kSide * kSide * kChannels))
template <int WIDTH, int BINS, int UNROLL>
__global__ void roi_align(float* __restrict__ out, const float* __restrict__ features,
                          const float2* __restrict__ corners, const float2* __restrict__ sizes, int boxes, int width,
                          int height) {
  using Pack = Floats<WIDTH>;
  constexpr int kPacks = kChannels / WIDTH;
  const int first = (blockIdx.x * blockDim.y + threadIdx.y) * BINS, box = first / (kSide * kSide);
  if (box >= boxes) return;
  // A corner is a fraction of the room that the map leaves around its box.
  const float2 corner = corners[box], size = sizes[box];
  const float left = corner.x * (width - size.x), top = corner.y * (height - size.y);
  const float step_x = size.x * (0.5f / kSide), step_y = size.y * (0.5f / kSide);
#pragma unroll 1
  for (int bin = first; bin < first + BINS; ++bin) {
    const int column = bin % kSide, row = bin / kSide % kSide;
    for (int pack = threadIdx.x; pack < kPacks; pack += blockDim.x) {
      Pack mean = {};
#pragma unroll UNROLL
      for (int sample = 0; sample < 4; ++sample) {
        const float x = fmaf(2 * column + sample % 2 + 0.5f, step_x, left);
        const float y = fmaf(2 * row + sample / 2 + 0.5f, step_y, top);
        const int x0 = min(max(int(x), 0), width - 2), y0 = min(max(int(y), 0), height - 2);
        const float across = x - x0, down = y - y0;
        const Pack* at = reinterpret_cast<const Pack*>(features) + (y0 * width + x0) * kPacks + pack;
        const Pack a = at[0], b = at[kPacks], c = at[width * kPacks], d = at[(width + 1) * kPacks];
        for (int v = 0; v < WIDTH; ++v) {
          const float upper = fmaf(across, b.part[v] - a.part[v], a.part[v]);
          const float lower = fmaf(across, d.part[v] - c.part[v], c.part[v]);
          mean.part[v] = fmaf(0.25f, fmaf(down, lower - upper, upper), mean.part[v]);
        }
      }
      reinterpret_cast<Pack*>(out)[bin * kPacks + pack] = mean;
    }
  }
}

void run_roi_align(float* out, const float* features, const float2* corners, const float2* sizes, int boxes, int width,
                   int height) {
  constexpr int bins = 1;
  const dim3 block(64, 4);
  const int blocks = (boxes * kSide * kSide / bins + block.y - 1) / block.y;
  roi_align<1, bins, 4><<<blocks, block>>>(out, features, corners, sizes, boxes, width, height);
}
