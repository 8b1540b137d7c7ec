// A 7x7 bilateral filter: each neighbour is weighted by an exponential of its distance in space and in brightness.
#include <cuda_runtime.h>

#define BLOCK_X 16
#define BLOCK_Y 16
#define STAGE 0
#define UNROLL 1

constexpr int kRadius = 3;

__device__ float clamped(const float* __restrict__ image, int x, int y, int width, int height) {
  return image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
}

#pragma winnow tune(BLOCK_X = pow2(8, 128), BLOCK_Y = pow2(1, 32), STAGE = {0, 1}, UNROLL = {1, 7})
#pragma winnow where(BLOCK_X * BLOCK_Y >= 32 && BLOCK_X * BLOCK_Y <= 1024)
#pragma winnow workload(width = 3840, height = 2160, in = random(width * height), out = zeros(width * height))
#pragma winnow workload(spatial = 0.125f, tonal = 8.0f)
__global__ void __launch_bounds__(BLOCK_X* BLOCK_Y) bilateral(float* __restrict__ out, const float* __restrict__ in,
                                                              int width, int height, float spatial, float tonal) {
  constexpr int kUnroll = UNROLL, kWide = BLOCK_X + 2 * kRadius, kHigh = BLOCK_Y + 2 * kRadius;
  __shared__ float tile[STAGE ? kWide * kHigh : 1];
  const int left = blockIdx.x * BLOCK_X, top = blockIdx.y * BLOCK_Y, x = left + threadIdx.x, y = top + threadIdx.y;
  if (STAGE) {
    for (int i = threadIdx.y * BLOCK_X + threadIdx.x; i < kWide * kHigh; i += BLOCK_X * BLOCK_Y)
      tile[i] = clamped(in, left + i % kWide - kRadius, top + i / kWide - kRadius, width, height);
    __syncthreads();
  }
  if (x >= width || y >= height) return;
  const int own = (threadIdx.y + kRadius) * kWide + threadIdx.x + kRadius;
  const float centre = STAGE ? tile[own] : in[y * width + x];
  float sum = 0, total = 0;
#pragma unroll kUnroll
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
#pragma unroll
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      const float value = STAGE ? tile[own + dy * kWide + dx] : clamped(in, x + dx, y + dy, width, height);
      const float gap = value - centre, weight = __expf(-fmaf(gap * gap, tonal, (dx * dx + dy * dy) * spatial));
      sum = fmaf(weight, value, sum);
      total = __fadd_rn(total, weight);
    }
  }
  out[y * width + x] = sum / total;
}

void run_bilateral(float* out, const float* in, int width, int height, float spatial, float tonal) {
  const dim3 grid((width + BLOCK_X - 1) / BLOCK_X, (height + BLOCK_Y - 1) / BLOCK_Y);
  bilateral<<<grid, dim3(BLOCK_X, BLOCK_Y)>>>(out, in, width, height, spatial, tonal);
}
