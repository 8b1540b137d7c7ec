// Halves the sides of RGBA video frames with a Lanczos-3 filter: along rows into shared memory, then down.
#include <cuda_runtime.h>

constexpr int kTaps = 12;

__constant__ float taps[kTaps] = {0.00369f, 0.01506f, -0.03400f, -0.06664f, 0.13550f, 0.44639f,
                                  0.44639f, 0.13550f, -0.06664f, -0.03400f, 0.01506f, 0.00369f};

__device__ void accumulate(float4& sum, float tap, float4 v) {
  sum = make_float4(fmaf(tap, v.x, sum.x), fmaf(tap, v.y, sum.y), fmaf(tap, v.z, sum.z), fmaf(tap, v.w, sum.w));
}

__device__ unsigned char level(float v) { return min(max(__float2int_rn(v), 0), 255); }

#pragma winnow tune(ROWS = pow2(1, 8), UNROLL = {1, 4, 12}, block.x = pow2(16, 64), block.y = pow2(2, 16))
#pragma winnow where(block.x * block.y >= 64 && block.x * (2 * block.y * ROWS + kTaps - 2) <= 3072)
#pragma winnow workload(frames = 2, width = 1920, height = 1080, in = random(frames * 4 * width * height, 0, 256))
#pragma winnow workload(out = zeros(frames * width * height))
template <int ROWS, int UNROLL>
__global__ void lanczos(uchar4* __restrict__ out, const uchar4* __restrict__ in, int width, int height) {
  extern __shared__ float4 narrowed[];
  const int x = blockIdx.x * blockDim.x + threadIdx.x, rows = blockDim.y * ROWS, top = blockIdx.y * rows;
  for (int row = threadIdx.y; row < 2 * rows + kTaps - 2; row += blockDim.y) {
    const int y = min(max(2 * top + row - kTaps / 2 + 1, 0), 2 * height - 1);
    const uchar4* line = in + (blockIdx.z * 2 * height + y) * 2 * width;
    float4 sum = {};
#pragma unroll UNROLL
    for (int k = 0; k < kTaps; ++k) {
      const uchar4 pixel = line[min(max(2 * x + k - kTaps / 2 + 1, 0), 2 * width - 1)];
      accumulate(sum, taps[k], make_float4(pixel.x, pixel.y, pixel.z, pixel.w));
    }
    narrowed[row * blockDim.x + threadIdx.x] = sum;
  }
  __syncthreads();
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const int row = threadIdx.y * ROWS + r;
    if (x >= width || top + row >= height) return;
    float4 sum = {};
#pragma unroll UNROLL
    for (int k = 0; k < kTaps; ++k) accumulate(sum, taps[k], narrowed[(2 * row + k) * blockDim.x + threadIdx.x]);
    out[(blockIdx.z * height + top + row) * width + x] =
        make_uchar4(level(sum.x), level(sum.y), level(sum.z), level(sum.w));
  }
}

// width and height are those of out.
void run_lanczos(uchar4* out, const uchar4* in, int frames, int width, int height) {
  constexpr int rows = 2;
  const dim3 block(32, 8);
  const dim3 grid((width + block.x - 1) / block.x, (height + block.y * rows - 1) / (block.y * rows), frames);
  const int bytes = block.x * (2 * block.y * rows + kTaps - 2) * sizeof(float4);
  lanczos<rows, 12><<<grid, block, bytes>>>(out, in, width, height);
}
