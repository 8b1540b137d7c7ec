// The router of a mixture of experts: each token picks its best 8 of 128 experts and weighs them by a softmax.
#include <cuda_runtime.h>

constexpr int kExperts = 128, kChosen = 8;
constexpr float kTaken = -3e38f;

template <int Width>
struct alignas(4 * Width) Floats {
  float part[Width];
};

#pragma winnow tune(LANES = pow2(4, 32), WIDTH = {1, 2, 4}, UNROLL = {1, 8}, threads = pow2(64, 512))
#pragma winnow workload(tokens = 1 << 16, logits = random(tokens * kExperts, -4, 4))
#pragma winnow workload(experts = zeros(tokens * kChosen), weights = zeros(tokens * kChosen))
template <int LANES, int WIDTH, int UNROLL>
__global__ void router(int* __restrict__ experts, float* __restrict__ weights, const float* __restrict__ logits) {
  constexpr int kOwned = kExperts / LANES, kKept = (kChosen + LANES - 1) / LANES;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, token = thread / LANES, lane = thread % LANES;
  const auto expert_at = [&](int i) { return (i / WIDTH * LANES + lane) * WIDTH + i % WIDTH; };
  float scores[kOwned];
#pragma unroll
  for (int i = 0; i < kOwned; i += WIDTH) {
    const Floats<WIDTH> pack = *reinterpret_cast<const Floats<WIDTH>*>(logits + token * kExperts + expert_at(i));
    for (int v = 0; v < WIDTH; ++v) scores[i + v] = fmaxf(pack.part[v], kTaken);  // A NaN ranks last.
  }
  float top = 0, total = 0, shares[kKept] = {};
  int picks[kKept] = {};
#pragma unroll UNROLL
  for (int rank = 0; rank < kChosen; ++rank) {
    float best = scores[0];
    int pick = expert_at(0);
#pragma unroll
    for (int i = 1; i < kOwned; ++i)
      if (scores[i] > best) best = scores[i], pick = expert_at(i);
#pragma unroll
    for (int mask = LANES / 2; mask > 0; mask /= 2) {
      const float score = __shfl_xor_sync(~0u, best, mask);
      const int other = __shfl_xor_sync(~0u, pick, mask);
      if (score > best || (score == best && other < pick)) best = score, pick = other;
    }
#pragma unroll
    for (int i = 0; i < kOwned; ++i) scores[i] = expert_at(i) == pick ? kTaken : scores[i];
    if (rank == 0) top = best;
    const float share = __expf(best - top);
    total = __fadd_rn(total, share);
    for (int k = 0; k < kKept; ++k)
      if (rank == k * LANES + lane) shares[k] = share, picks[k] = pick;
  }
  for (int k = 0; k < kKept; ++k) {
    const int rank = k * LANES + lane;
    if (rank >= kChosen) break;
    experts[token * kChosen + rank] = picks[k];
    weights[token * kChosen + rank] = shares[k] / total;
  }
}

// tokens is a multiple of 128.
void run_router(int* experts, float* weights, const float* logits, int tokens) {
  constexpr int lanes = 32;
  const int threads = 128;
  router<lanes, 4, 1><<<tokens * lanes / threads, threads>>>(experts, weights, logits);
}
