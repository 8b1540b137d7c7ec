// One step of a breadth-first search over a CSR graph: the frontier marks its unvisited neighbours in a bitmap.
#include <cuda_runtime.h>

// Row offsets are stored as their excess over this many edges a vertex, so degrees run from 1 to 47.
constexpr int kMeanDegree = 24;

#pragma winnow tune(LANES = pow2(1, 32), UNROLL = {1, 4}, per_group = {1, 4}, threads = pow2(64, 1024))
#pragma winnow workload(vertices = 1 << 21, size = 1 << 18, frontier = random(size, 0, vertices))
#pragma winnow workload(excess = random(vertices + 1, 0, kMeanDegree), levels = random(vertices, -1, 3))
#pragma winnow workload(edges = random((vertices + 1) * kMeanDegree, 0, vertices), next = zeros(vertices / 32))
template <int LANES, int UNROLL>
__global__ void bfs(unsigned* __restrict__ next, const int* __restrict__ frontier, const int* __restrict__ excess,
                    const int* __restrict__ edges, const int* __restrict__ levels, int size) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, groups = gridDim.x * blockDim.x / LANES;
  for (int i = thread / LANES; i < size; i += groups) {
    const int vertex = frontier[i];
    const int begin = vertex * kMeanDegree + excess[vertex], end = (vertex + 1) * kMeanDegree + excess[vertex + 1];
#pragma unroll UNROLL
    for (int edge = begin + thread % LANES; edge < end; edge += LANES) {
      const int neighbour = edges[edge];
      if (levels[neighbour] < 0) atomicOr(&next[neighbour / 32], 1u << neighbour % 32);
    }
  }
}

void run_bfs(unsigned* next, const int* frontier, const int* excess, const int* edges, const int* levels, int size) {
  constexpr int lanes = 1;
  const int threads = 256, per_group = 1;
  const int blocks = (size * lanes - 1) / (threads * per_group) + 1;
  bfs<lanes, 1><<<blocks, threads>>>(next, frontier, excess, edges, levels, size);
}
