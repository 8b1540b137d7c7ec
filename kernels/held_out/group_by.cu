// A SQL aggregation over columns: the count, quantity and discounted revenue of the rows up to a date, by group. Each
// block adds into COPIES tables in shared memory, to spread its atomics, and then into the totals.
#include <cuda_runtime.h>

constexpr int kGroups = 50;

template <typename T, int Count>
struct alignas(sizeof(T) * Count) Vector {
  T at[Count];
};

template <int Count, typename T>
__device__ Vector<T, Count> load(const T* column, int pack) {
  return reinterpret_cast<const Vector<T, Count>*>(column)[pack];
}

#pragma winnow tune(WIDTH = {1, 2, 4}, COPIES = {1, 4, 16}, threads = pow2(128, 1024), rows_per_thread = {8, 32, 128})
#pragma winnow workload(rows = 1 << 24, cutoff = 1800, dates = random(rows, 0, 2500), groups = random(rows, 0, kGroups))
#pragma winnow workload(quantities = random(rows, 1, 51), prices = random(rows, 100, 1000000))
#pragma winnow workload(discounts = random(rows, 0, 11), totals = zeros(3 * kGroups))
template <int WIDTH, int COPIES>
__global__ void group_by(unsigned long long* __restrict__ totals, const short* __restrict__ dates,
                         const unsigned char* __restrict__ groups, const unsigned char* __restrict__ quantities,
                         const unsigned* __restrict__ prices, const unsigned char* __restrict__ discounts, int rows,
                         int cutoff) {
  __shared__ unsigned counts[kGroups * COPIES], units[kGroups * COPIES];
  __shared__ unsigned long long revenues[kGroups * COPIES];
  for (int slot = threadIdx.x; slot < kGroups * COPIES; slot += blockDim.x)
    counts[slot] = 0, units[slot] = 0, revenues[slot] = 0;
  __syncthreads();
  for (int pack = blockIdx.x * blockDim.x + threadIdx.x; pack < rows / WIDTH; pack += gridDim.x * blockDim.x) {
    const auto date = load<WIDTH>(dates, pack);
    const auto price = load<WIDTH>(prices, pack);
    const auto group = load<WIDTH>(groups, pack), quantity = load<WIDTH>(quantities, pack);
    const auto discount = load<WIDTH>(discounts, pack);
#pragma unroll
    for (int v = 0; v < WIDTH; ++v) {
      if (date.at[v] > cutoff) continue;
      const int slot = group.at[v] * COPIES + threadIdx.x % COPIES;
      atomicAdd(&counts[slot], 1u);
      atomicAdd(&units[slot], unsigned(quantity.at[v]));
      atomicAdd(&revenues[slot], price.at[v] * (100ull - discount.at[v]));
    }
  }
  __syncthreads();
  if (threadIdx.x >= kGroups) return;
  unsigned long long count = 0, quantity = 0, revenue = 0;
  for (int copy = 0; copy < COPIES; ++copy) {
    const int slot = threadIdx.x * COPIES + copy;
    count += counts[slot], quantity += units[slot], revenue += revenues[slot];
  }
  atomicAdd(&totals[threadIdx.x], count);
  atomicAdd(&totals[kGroups + threadIdx.x], quantity);
  atomicAdd(&totals[2 * kGroups + threadIdx.x], revenue);
}

// rows is a multiple of 4.
void run_group_by(unsigned long long* totals, const short* dates, const unsigned char* groups,
                  const unsigned char* quantities, const unsigned* prices, const unsigned char* discounts, int rows,
                  int cutoff) {
  const int threads = 256, rows_per_thread = 32, rows_per_block = threads * rows_per_thread;
  const int blocks = (rows + rows_per_block - 1) / rows_per_block;
  group_by<1, 1><<<blocks, threads>>>(totals, dates, groups, quantities, prices, discounts, rows, cutoff);
}
