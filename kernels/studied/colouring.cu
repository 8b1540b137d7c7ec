// One round of speculative graph colouring: a vertex that shares its colour with a neighbour of lower number takes the
// first colour that none of its neighbours has. LANES threads share a vertex's list of neighbours.
#include <cuda_runtime.h>

constexpr int kMaxDegree = 48;

#pragma winnow tune(LANES = pow2(1, 32), UNROLL = {1, 2, 4}, threads = pow2(64, 1024))
#pragma winnow workload(n = 1 << 19, degrees = random(n, 2, kMaxDegree + 1), edges = random(n * kMaxDegree, 0, n))
#pragma winnow workload(colours = random(n, 0, 24), next = zeros(n), changes = zeros(1))
template <int LANES, int UNROLL>
__global__ void colouring(int* __restrict__ next, int* __restrict__ changes, const int* __restrict__ colours,
                          const int* __restrict__ edges, const int* __restrict__ degrees, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, vertex = thread / LANES, lane = thread % LANES;
  const int degree = vertex < n ? degrees[vertex] : 0, own = vertex < n ? colours[vertex] : 0;
  constexpr unsigned long long kClash = 1ull << 63;
  unsigned long long taken = 0;
#pragma unroll UNROLL
  for (int k = lane; k < degree; k += LANES) {
    const int neighbour = edges[vertex * kMaxDegree + k], colour = colours[neighbour];
    taken |= 1ull << colour;
    if (colour == own && neighbour < vertex) taken |= kClash;
  }
#pragma unroll
  for (int other = LANES / 2; other > 0; other /= 2) taken |= __shfl_xor_sync(0xffffffff, taken, other);
  const bool writes = lane == 0 && vertex < n, clashes = writes && (taken & kClash);
  if (writes) next[vertex] = clashes ? __ffsll(~taken) - 1 : own;
  const int changed = __syncthreads_count(clashes);
  if (threadIdx.x == 0 && changed > 0) atomicAdd(changes, changed);
}

void run_colouring(int* next, int* changes, const int* colours, const int* edges, const int* degrees, int n) {
  constexpr int lanes = 8;
  const int threads = 256;
  colouring<lanes, 1><<<(n * lanes + threads - 1) / threads, threads>>>(next, changes, colours, edges, degrees, n);
}
