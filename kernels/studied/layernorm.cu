// Layer normalisation, with one or more warps for each row, which is kept in registers or read three times.
#include <cuda_runtime.h>

constexpr int kWidth = 2048;

template <int Count>
struct alignas(4 * Count) Floats {
  float at[Count];
};

template <int Warps>
__device__ float row_sum(float sum, float* partial) {
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(0xffffffff, sum, distance);
  if (Warps == 1) return sum;
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int warp = 0; warp < Warps; ++warp) sum += partial[warp];
  return sum;
}

#pragma winnow tune(WARPS = pow2(1, 16), ROWS = pow2(1, 8), VECTOR = {1, 2, 4}, KEEP = {0, 1})
#pragma winnow where(WARPS * ROWS <= 32)
#pragma winnow workload(rows = 8192, in = random(rows * kWidth), out = zeros(rows * kWidth))
#pragma winnow workload(gain = random(kWidth), bias = random(kWidth, 3, 4))
#pragma winnow check(rtol = 1e-4)
template <int WARPS, int ROWS, int VECTOR, int KEEP>
__global__ void __launch_bounds__(32 * WARPS * ROWS)
    layernorm(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ gain,
              const float* __restrict__ bias) {
  using Pack = Floats<VECTOR>;
  constexpr int kThreads = 32 * WARPS, kPacks = kWidth / (kThreads * VECTOR), kUnroll = KEEP ? kPacks : 4;
  __shared__ float sums[ROWS][WARPS], squares[ROWS][WARPS];
  const int first = (blockIdx.x * ROWS + threadIdx.y) * (kWidth / VECTOR) + threadIdx.x;
  const Pack* source = reinterpret_cast<const Pack*>(in) + first;
  Pack kept[KEEP ? kPacks : 1];
  float sum = 0, square = 0;
#pragma unroll kUnroll
  for (int i = 0; i < kPacks; ++i) {
    const Pack pack = source[i * kThreads];
    if (KEEP) kept[i] = pack;
    for (int v = 0; v < VECTOR; ++v) sum += pack.at[v];
  }
  const float mean = row_sum<WARPS>(sum, sums[threadIdx.y]) / kWidth;
#pragma unroll kUnroll
  for (int i = 0; i < kPacks; ++i) {
    const Pack pack = KEEP ? kept[i] : source[i * kThreads];
    for (int v = 0; v < VECTOR; ++v) square = fmaf(pack.at[v] - mean, pack.at[v] - mean, square);
  }
  const float scale = rsqrtf(row_sum<WARPS>(square, squares[threadIdx.y]) / kWidth + 1e-5f);
#pragma unroll kUnroll
  for (int i = 0; i < kPacks; ++i) {
    Pack pack = KEEP ? kept[i] : source[i * kThreads];
    const Pack factor = reinterpret_cast<const Pack*>(gain)[i * kThreads + threadIdx.x];
    const Pack offset = reinterpret_cast<const Pack*>(bias)[i * kThreads + threadIdx.x];
    for (int v = 0; v < VECTOR; ++v) pack.at[v] = fmaf((pack.at[v] - mean) * scale, factor.at[v], offset.at[v]);
    reinterpret_cast<Pack*>(out)[first + i * kThreads] = pack;
  }
}

// rows is a multiple of 8.
void run_layernorm(float* out, const float* in, const float* gain, const float* bias, int rows) {
  constexpr int warps = 8, rows_in_block = 1;
  layernorm<warps, rows_in_block, 1, 0><<<rows / rows_in_block, dim3(32 * warps, rows_in_block)>>>(out, in, gain, bias);
}
