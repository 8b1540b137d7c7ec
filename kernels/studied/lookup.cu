// Finds each key's place in a sorted grid by bisection, as a Monte Carlo code looks up cross sections.
#include <cuda_runtime.h>

#define KEYS 1

#pragma winnow tune(KEYS = pow2(1, 16), threads = pow2(32, 1024), blocks_per_sm = {1, 4, 16, 64})
#pragma winnow workload(n = 1 << 21, points = 1 << 22, grid = iota(points), keys = random(n, 0, points), places = zeros(n))
__global__ void lookup(int* __restrict__ places, const int* __restrict__ keys, const int* __restrict__ grid, int n,
                       int points) {
  for (int first = blockIdx.x * blockDim.x * KEYS + threadIdx.x; first < n; first += gridDim.x * blockDim.x * KEYS) {
    int key[KEYS], low[KEYS] = {};
    for (int k = 0; k < KEYS; ++k) key[k] = keys[min(first + k * static_cast<int>(blockDim.x), n - 1)];
    for (int left = points; left > 1; left -= left / 2)
      for (int k = 0; k < KEYS; ++k) low[k] += grid[low[k] + left / 2] <= key[k] ? left / 2 : 0;
    for (int k = 0; k < KEYS; ++k)
      if (const int at = first + k * blockDim.x; at < n) places[at] = low[k];
  }
}

void run_lookup(int* places, const int* keys, const int* grid, int n, int points) {
  const int threads = 256, blocks_per_sm = 16;
  lookup<<<132 * blocks_per_sm, threads>>>(places, keys, grid, n, points);
}
