// Backprojection in tomography: each pixel sums one sample of every view, whose direction is in constant memory.
#include <cuda_runtime.h>

constexpr int kViews = 720;
__constant__ float2 directions[kViews];

#pragma winnow tune(PIXELS = {1, 2, 4, 8}, UNROLL = {1, 4}, block.x = {4, 8, 32, 128}, block.y = {1, 4, 8, 32})
#pragma winnow where(block.x * block.y >= 32 && block.x * block.y <= 1024)
#pragma winnow workload(side = 1024, directions = random(kViews, 0, 1), views = random(kViews * 2 * side))
#pragma winnow workload(image = zeros(side * side))
template <int PIXELS, int UNROLL>
__global__ void backproject(float* __restrict__ image, const float* __restrict__ views, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = (blockIdx.y * blockDim.y + threadIdx.y) * PIXELS;
  float sum[PIXELS] = {};
#pragma unroll UNROLL
  for (int view = 0; view < kViews; ++view)
    for (int p = 0; p < PIXELS; ++p) {
      const int sample = static_cast<int>(fmaf(x, directions[view].x, (y + p) * directions[view].y));
      sum[p] += views[view * 2 * side + min(max(sample, 0), 2 * side - 1)];
    }
  for (int p = 0; p < PIXELS; ++p) image[(y + p) * side + x] = sum[p];
}

// side is a multiple of 256.
void run_backproject(float* image, const float* views, int side) {
  constexpr int pixels = 1;
  const dim3 block(32, 8);
  backproject<pixels, 1><<<dim3(side / block.x, side / (block.y * pixels)), block>>>(image, views, side);
}
