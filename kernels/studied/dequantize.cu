// A matrix of 4-bit weights, with a scale and a minimum for each group of 128, times a vector.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kGroup = 128;

template <int Count>
struct alignas(4 * Count) Words {
  uint32_t at[Count];
};

#pragma winnow tune(LANES = {8, 16, 32}, WORDS = {1, 2, 4}, ROWS = {1, 2, 4}, threads = pow2(32, 256))
#pragma winnow workload(rows = 16384, width = 8192, weights = random(rows * width / 2, 0, 256))
#pragma winnow workload(scales = random(rows * width / kGroup), x = random(width), y = zeros(rows))
#pragma winnow check(rtol = 1e-4)
template <int LANES, int WORDS, int ROWS>
__global__ void dequantize(float* __restrict__ y, const uint8_t* __restrict__ weights,
                           const float2* __restrict__ scales, const float* __restrict__ x, int width) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread % LANES, first = thread / LANES * ROWS;
  const int packs = width / (8 * WORDS);
  float sum[ROWS] = {};
#pragma unroll 1
  for (int i = lane; i < packs; i += LANES) {
    float4 own[2 * WORDS];
    for (int k = 0; k < 2 * WORDS; ++k) own[k] = reinterpret_cast<const float4*>(x)[i * 2 * WORDS + k];
#pragma unroll
    for (int r = 0; r < ROWS; ++r) {
      const Words<WORDS> pack = reinterpret_cast<const Words<WORDS>*>(weights)[(first + r) * packs + i];
      const float2 scale = scales[(first + r) * (width / kGroup) + i / (kGroup / (8 * WORDS))];
#pragma unroll
      for (int k = 0; k < 2 * WORDS; ++k) {
        const uint32_t bits = pack.at[k / 2] >> (k % 2 * 16);
        sum[r] = fmaf(fmaf(bits & 15, scale.x, scale.y), own[k].x, sum[r]);
        sum[r] = fmaf(fmaf(bits >> 4 & 15, scale.x, scale.y), own[k].y, sum[r]);
        sum[r] = fmaf(fmaf(bits >> 8 & 15, scale.x, scale.y), own[k].z, sum[r]);
        sum[r] = fmaf(fmaf(bits >> 12 & 15, scale.x, scale.y), own[k].w, sum[r]);
      }
    }
  }
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    for (int distance = LANES / 2; distance > 0; distance /= 2) sum[r] += __shfl_xor_sync(0xffffffff, sum[r], distance);
    if (lane == 0) y[first + r] = sum[r];
  }
}

// rows and width are multiples of 128.
void run_dequantize(float* y, const uint8_t* weights, const float2* scales, const float* x, int rows, int width) {
  constexpr int lanes = 32, rows_each = 1;
  const int threads = 128;
  dequantize<lanes, 1, rows_each><<<rows / rows_each * lanes / threads, threads>>>(y, weights, scales, x, width);
}
