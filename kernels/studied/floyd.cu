// One step of Floyd-Warshall, in place on a matrix that fits in L2, given copies of the pivot's row and column.
#include <cuda_runtime.h>

template <int Count>
struct alignas(4 * Count) Ints {
  int at[Count];
};

#pragma winnow tune(VECTOR = {1, 2, 4}, ROWS = pow2(1, 8), block.x = pow2(32, 256), block.y = {1, 4, 16})
#pragma winnow where(block.x * block.y <= 1024)
#pragma winnow workload(n = 2048, lengths = random(n * n, 1, 1000))
#pragma winnow workload(to_pivot = random(n, 1, 1000), from_pivot = random(n, 1, 1000))
template <int VECTOR, int ROWS>
__global__ void floyd(int* __restrict__ lengths, const int* __restrict__ to_pivot, const int* __restrict__ from_pivot,
                      int n) {
  using Pack = Ints<VECTOR>;
  const int column = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
  const Pack onward = reinterpret_cast<const Pack*>(from_pivot)[column];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    Pack* cell = reinterpret_cast<Pack*>(lengths + (top + r) * n) + column;
    Pack pack = *cell;
    for (int v = 0; v < VECTOR; ++v) pack.at[v] = min(pack.at[v], to_pivot[top + r] + onward.at[v]);
    *cell = pack;
  }
}

// n is a multiple of 1,024.
void run_floyd(int* lengths, const int* to_pivot, const int* from_pivot, int n) {
  constexpr int vector = 1, rows = 1;
  const dim3 block(32, 4);
  floyd<vector, rows><<<dim3(n / (block.x * vector), n / (block.y * rows)), block>>>(lengths, to_pivot, from_pivot, n);
}
