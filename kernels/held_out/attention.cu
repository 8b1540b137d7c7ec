// Attention for one new token over a cache of keys and values in half precision, with a block for each head.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cassert>

constexpr int kDepth = 128;

template <int Count>
struct alignas(Count < 8 ? 2 * Count : 16) Halves {
  __half at[Count];
};

#pragma winnow tune(WARPS = pow2(2, 16), LANES = pow2(4, 32), BATCH = pow2(1, 8))
#pragma winnow where(32 * WARPS / LANES <= 64)
#pragma winnow workload(heads = 384, tokens = 1024, queries = random(heads * kDepth, -2, 2))
#pragma winnow workload(keys = random(heads * tokens * kDepth, -1, 1), values = random(heads * tokens * kDepth))
#pragma winnow workload(out = zeros(heads * kDepth))
#pragma winnow check(rtol = 1e-3)
template <int WARPS, int LANES, int BATCH>
__global__ void __launch_bounds__(32 * WARPS)
    attention(float* __restrict__ out, const float* __restrict__ queries, const __half* __restrict__ keys,
              const __half* __restrict__ values, int tokens) {
  constexpr int kGroups = 32 * WARPS / LANES, kEach = kDepth / LANES;
  using Pack = Halves<kEach>;
  __shared__ float sums[kGroups][kDepth], peaks[kGroups], totals[kGroups];
  const int head = blockIdx.x, group = threadIdx.x / LANES, lane = threadIdx.x % LANES;
  float query[kEach], sum[kEach] = {}, peak = -1e30f, total = 0;
  for (int i = 0; i < kEach; ++i) query[i] = queries[head * kDepth + lane * kEach + i] * rsqrtf(kDepth);
#pragma unroll 1
  for (int first = 0; first < tokens; first += kGroups * BATCH) {
    const int start = (head * tokens + first + group) * LANES + lane;
    float score[BATCH] = {}, highest = peak;
#pragma unroll
    for (int b = 0; b < BATCH; ++b) {
      const Pack key = reinterpret_cast<const Pack*>(keys)[start + b * kGroups * LANES];
      for (int i = 0; i < kEach; ++i) score[b] = fmaf(query[i], __half2float(key.at[i]), score[b]);
      for (int step = LANES / 2; step > 0; step /= 2) score[b] += __shfl_xor_sync(0xffffffff, score[b], step);
      highest = fmaxf(highest, score[b]);
    }
    const float shrink = __expf(peak - highest);
    peak = highest, total *= shrink;
    for (int i = 0; i < kEach; ++i) sum[i] *= shrink;
#pragma unroll
    for (int b = 0; b < BATCH; ++b) {
      const Pack value = reinterpret_cast<const Pack*>(values)[start + b * kGroups * LANES];
      const float weight = __expf(score[b] - peak);
      total += weight;
      for (int i = 0; i < kEach; ++i) sum[i] = fmaf(weight, __half2float(value.at[i]), sum[i]);
    }
  }
  for (int i = 0; i < kEach; ++i) sums[group][lane * kEach + i] = sum[i];
  if (lane == 0) peaks[group] = peak, totals[group] = total;
  __syncthreads();
  for (int i = threadIdx.x; i < kDepth; i += 32 * WARPS) {
    float numerator = 0, denominator = 0;
    for (int g = 0; g < kGroups; ++g) peak = fmaxf(peak, peaks[g]);
#pragma unroll 4
    for (int g = 0; g < kGroups; ++g) {
      const float weight = __expf(peaks[g] - peak);
      numerator = fmaf(weight, sums[g][i], numerator), denominator = fmaf(weight, totals[g], denominator);
    }
    out[head * kDepth + i] = numerator / denominator;
  }
}

void run_attention(float* out, const float* queries, const __half* keys, const __half* values, int heads, int tokens) {
  assert(tokens % 512 == 0);
  constexpr int warps = 4;
  attention<warps, 32, 1><<<heads, 32 * warps>>>(out, queries, keys, values, tokens);
}
