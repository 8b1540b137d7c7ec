#include "stages.cuh"

constexpr int kRadius = 8;
constexpr int kBlurRows = 1;  // that a thread of blur_columns computes

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
__device__ int clamp(int value, int size) { return min(max(value, 0), size - 1); }
__device__ float weight(int offset) {
  return static_cast<float>(kRadius + 1 - abs(offset)) / ((kRadius + 1) * (kRadius + 1));
}

#pragma winnow tune(threads = pow2(64, 1024), blocks = pow2(128, 16384))
#pragma winnow workload(n = 1920 * 1080, pixels = random(n, 0, 256), light = zeros(n))
__global__ void linearize(float* __restrict__ light, const unsigned char* __restrict__ pixels, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    light[i] = powf(pixels[i] / 255.0F, 2.2F);
}

#pragma winnow tune(block.x = pow2(8, 512), block.y = pow2(1, 32)) where(block.x* block.y >= 32)
#pragma winnow workload(width = 1920, height = 1080, in = random(width * height), out = zeros(width * height))
__global__ void blur_rows(float* __restrict__ out, const float* __restrict__ in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
#pragma unroll
  for (int d = -kRadius; d <= kRadius; ++d) sum += weight(d) * in[y * width + clamp(x + d, width)];
  out[y * width + x] = sum;
}

#pragma winnow tune(block.x = pow2(8, 512), block.y = pow2(1, 32), kBlurRows = pow2(1, 32)) \
    where(block.x* block.y >= 32)
#pragma winnow workload(width = 1920, height = 1080, in = random(width * height), out = zeros(width * height))
#pragma winnow check(rtol = 1e-4)
__global__ void blur_columns(float* __restrict__ out, const float* __restrict__ in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * kBlurRows;
  if (x >= width || top >= height) return;
  float column[kBlurRows + 2 * kRadius];
#pragma unroll
  for (int i = 0; i < kBlurRows + 2 * kRadius; ++i) column[i] = in[clamp(top + i - kRadius, height) * width + x];
#pragma unroll
  for (int row = 0; row < kBlurRows; ++row) {
    float sum = 0;
#pragma unroll
    for (int d = -kRadius; d <= kRadius; ++d) sum += weight(d) * column[row + kRadius + d];
    if (top + row < height) out[(top + row) * width + x] = sum;
  }
}

#pragma winnow tune(block.x = pow2(8, 512), block.y = pow2(1, 32)) where(block.x* block.y >= 32)
#pragma winnow workload(width = 1920, height = 1080, in = random(width * height), out = zeros(width * height))
__global__ void gradient(float* __restrict__ out, const float* __restrict__ in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto at = [&](int dx, int dy) { return in[clamp(y + dy, height) * width + clamp(x + dx, width)]; };
  const float across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
  const float down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
  out[y * width + x] = sqrtf(across * across + down * down);
}

#pragma winnow tune(block.x = pow2(8, 512), block.y = pow2(1, 32)) where(block.x* block.y >= 32)
#pragma winnow workload(width = 1920, height = 1080, in = random(width * height), out = zeros(width * height))
__global__ void thin(float* __restrict__ out, const float* __restrict__ in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const auto at = [&](int dx, int dy) { return in[clamp(y + dy, height) * width + clamp(x + dx, width)]; };
  const bool ridge = at(0, 0) >= fmaxf(at(-1, 0), at(1, 0)) || at(0, 0) >= fmaxf(at(0, -1), at(0, 1));
  out[y * width + x] = ridge ? at(0, 0) : 0;
}

#pragma winnow tune(threads = pow2(64, 1024), blocks = pow2(32, 4096))
#pragma winnow workload(n = 1920 * 1080, edges = random(n, 0, 0.125), histogram = zeros(kBins))
__global__ void count(unsigned* __restrict__ histogram, const float* __restrict__ edges, int n) {
  __shared__ unsigned own[kBins];
  for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) own[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&own[min(static_cast<int>(edges[i] * 8 * kBins), kBins - 1)], 1U);
  __syncthreads();
  for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) atomicAdd(&histogram[bin], own[bin]);
}

static void run_linearize(float* light, const unsigned char* pixels, int n, cudaStream_t stream) {
  int threads = 256, blocks = 256;
  linearize<<<blocks, threads, 0, stream>>>(light, pixels, n);
}

static void run_blur_rows(float* out, const float* in, int width, int height, cudaStream_t stream) {
  dim3 block(16, 16);
  blur_rows<<<dim3(ceil_div(width, block.x), ceil_div(height, block.y)), block, 0, stream>>>(out, in, width, height);
}

static void run_blur_columns(float* out, const float* in, int width, int height, cudaStream_t stream) {
  dim3 block(16, 16);
  const dim3 grid(ceil_div(width, block.x), ceil_div(height, block.y * kBlurRows));
  blur_columns<<<grid, block, 0, stream>>>(out, in, width, height);
}

static void run_gradient(float* out, const float* in, int width, int height, cudaStream_t stream) {
  dim3 block(16, 16);
  gradient<<<dim3(ceil_div(width, block.x), ceil_div(height, block.y)), block, 0, stream>>>(out, in, width, height);
}

static void run_thin(float* out, const float* in, int width, int height, cudaStream_t stream) {
  dim3 block(16, 16);
  thin<<<dim3(ceil_div(width, block.x), ceil_div(height, block.y)), block, 0, stream>>>(out, in, width, height);
}

static void run_count(unsigned* histogram, const float* edges, int n, cudaStream_t stream) {
  int threads = 256, blocks = 256;
  count<<<blocks, threads, 0, stream>>>(histogram, edges, n);
}

void find_edges(const Frame& frame, cudaStream_t stream) {
  const int width = frame.width, height = frame.height;
  cudaMemsetAsync(frame.histogram, 0, kBins * sizeof(unsigned), stream);
  run_linearize(frame.first, frame.pixels, width * height, stream);
  run_blur_rows(frame.second, frame.first, width, height, stream);
  run_blur_columns(frame.first, frame.second, width, height, stream);
  run_gradient(frame.second, frame.first, width, height, stream);
  run_thin(frame.first, frame.second, width, height, stream);
  run_count(frame.histogram, frame.first, width * height, stream);
}
