// Scores the edges of a sampled graph for link prediction: the dot product of a node's features with those of each of
// its 16 neighbours. LANES threads share an edge, and keep the node's features for EDGES edges.
#include <cuda_fp16.h>

constexpr int kPairs = 64, kDegree = 16;

template <int Width>
struct alignas(4 * Width) Pairs {
  __half2 part[Width];
};

#pragma winnow tune(LANES = pow2(4, 32), WIDTH = {1, 2, 4}, EDGES = {1, 4, 16}, threads = {64, 256, 512})
#pragma winnow where(LANES * WIDTH <= kPairs) check(rtol = 1e-4, atol = 1e-4)
#pragma winnow workload(nodes = 1 << 19, seeds = 1 << 16, features = random(nodes * kPairs, -1, 1))
#pragma winnow workload(sources = random(seeds, 0, nodes), targets = random(seeds * kDegree, 0, nodes))
#pragma winnow workload(scores = zeros(seeds * kDegree))
template <int LANES, int WIDTH, int EDGES>
__global__ void edge_scores(float* __restrict__ scores, const __half2* __restrict__ features,
                            const int* __restrict__ sources, const int* __restrict__ targets) {
  using Pack = Pairs<WIDTH>;
  constexpr int kPacks = kPairs / WIDTH, kOwned = kPacks / LANES;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread % LANES, first = thread / LANES * EDGES;
  const Pack* packs = reinterpret_cast<const Pack*>(features) + lane;
  const int source = sources[first / kDegree];
  Pack own[kOwned];
#pragma unroll
  for (int k = 0; k < kOwned; ++k) own[k] = packs[source * kPacks + k * LANES];
#pragma unroll 2
  for (int step = 0; step < EDGES; ++step) {
    const int target = targets[first + step];
    float sum = 0;
#pragma unroll
    for (int k = 0; k < kOwned; ++k) {
      const Pack other = packs[target * kPacks + k * LANES];
      for (int v = 0; v < WIDTH; ++v) {
        const float2 a = __half22float2(own[k].part[v]), b = __half22float2(other.part[v]);
        sum = fmaf(a.y, b.y, fmaf(a.x, b.x, sum));
      }
    }
    for (int mask = LANES / 2; mask > 0; mask /= 2) sum += __shfl_xor_sync(~0u, sum, mask);
    if (lane == 0) scores[first + step] = sum;
  }
}

// seeds is a multiple of 128.
void run_edge_scores(float* scores, const __half2* features, const int* sources, const int* targets, int seeds) {
  constexpr int lanes = 32, edges = 1;
  const int threads = 256, blocks = seeds * (kDegree / edges) * lanes / threads;
  edge_scores<lanes, 1, edges><<<blocks, threads>>>(scores, features, sources, targets);
}
