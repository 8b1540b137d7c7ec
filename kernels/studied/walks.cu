// Random walks with restarts over a graph's adjacency lists, as they are sampled to train embeddings of its nodes.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kSteps = 32;
[[maybe_unused]] constexpr int kNodes = 1 << 20, kEdges = 1 << 24;

template <int Count>
struct alignas(Count < 4 ? 4 * Count : 16) Ints {
  int at[Count];
};

__device__ uint32_t draw(uint32_t counter) {
  counter = (counter ^ counter >> 15) * 0x9e3779b1u;
  counter = (counter ^ counter >> 14) * 0xb5297a4du;
  return counter ^ counter >> 16;
}

#pragma winnow tune(WALKS = pow2(1, 8), VECTOR = pow2(1, 8), threads = pow2(32, 256))
#pragma winnow workload(n = 1 << 18, seed = 977, roots = random(n, 0, kNodes), paths = zeros(n * kSteps))
#pragma winnow workload(starts = random(kNodes, 0, kEdges - 32), degrees = random(kNodes, 0, 32))
#pragma winnow workload(targets = random(kEdges, 0, kNodes))
template <int WALKS, int VECTOR>
__global__ void walks(int* __restrict__ paths, const int* __restrict__ roots, const int* __restrict__ starts,
                      const int* __restrict__ degrees, const int* __restrict__ targets, uint32_t seed) {
  const int first = blockIdx.x * blockDim.x * WALKS + threadIdx.x;
  int root[WALKS], node[WALKS];
  for (int w = 0; w < WALKS; ++w) node[w] = root[w] = roots[first + w * blockDim.x];
#pragma unroll 1
  for (int step = 0; step < kSteps; step += VECTOR) {
    Ints<VECTOR> trail[WALKS];
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) {
#pragma unroll
      for (int w = 0; w < WALKS; ++w) {
        const uint32_t bits = draw(seed + (first + w * blockDim.x) * kSteps + step + v);
        const uint32_t start = starts[node[w]], degree = degrees[node[w]];
        const bool restart = degree == 0 || bits % 16 == 0;
        trail[w].at[v] = node[w] = restart ? root[w] : targets[start + __umulhi(bits, degree)];
      }
    }
#pragma unroll
    for (int w = 0; w < WALKS; ++w)
      reinterpret_cast<Ints<VECTOR>*>(paths)[((first + w * blockDim.x) * kSteps + step) / VECTOR] = trail[w];
  }
}

// n is a multiple of 2,048.
void run_walks(int* paths, const int* roots, const int* starts, const int* degrees, const int* targets, uint32_t seed,
               int n) {
  constexpr int each = 1;
  const int threads = 128;
  walks<each, 1><<<n / (threads * each), threads>>>(paths, roots, starts, degrees, targets, seed);
}
