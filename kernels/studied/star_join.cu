// Joins a table of sales to its parts and its stores by their keys, and gives each sale's revenue in cents.
#include <cuda_runtime.h>

constexpr int kParts = 1 << 21, kStores = 4096;

template <int N>
struct alignas(4 * N) Ints {
  int at[N];
};

#pragma winnow tune(VECTOR = {1, 2, 4}, ITEMS = {1, 2, 4, 8}, threads = pow2(32, 512))
#pragma winnow workload(rows = 1 << 24, quantity = random(rows, 1, 50), revenue = zeros(rows))
#pragma winnow workload(part = random(rows, 0, kParts), store = random(rows, 0, kStores))
#pragma winnow workload(price = random(kParts, 100, 100000), discount = random(kStores, 0, 30))
template <int VECTOR, int ITEMS>
__global__ void star_join(int* __restrict__ revenue, const int* __restrict__ part, const int* __restrict__ store,
                          const int* __restrict__ quantity, const int* __restrict__ price,
                          const int* __restrict__ discount) {
  using Pack = Ints<VECTOR>;
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * blockDim.x + threadIdx.x;
    const Pack what = reinterpret_cast<const Pack*>(part)[i], where = reinterpret_cast<const Pack*>(store)[i];
    const Pack count = reinterpret_cast<const Pack*>(quantity)[i];
    Pack cents;
#pragma unroll
    for (int v = 0; v < VECTOR; ++v)
      cents.at[v] = count.at[v] * price[what.at[v]] * (100 - discount[where.at[v]]) / 100;
    reinterpret_cast<Pack*>(revenue)[i] = cents;
  }
}

// rows is a multiple of 2^14.
void run_star_join(int* revenue, const int* part, const int* store, const int* quantity, const int* price,
                   const int* discount, int rows) {
  constexpr int vector = 1, items = 1;
  const int threads = 256;
  star_join<vector, items>
      <<<rows / (threads * vector * items), threads>>>(revenue, part, store, quantity, price, discount);
}
