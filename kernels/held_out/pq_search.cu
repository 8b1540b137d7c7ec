// Vector search over product-quantised codes: a distance is the sum of 16 entries of a query's table in shared memory.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kParts = 16, kEntries = kParts * 256, kQueries = 8;

template <typename T, int Count>
struct alignas(sizeof(T) * Count) Pack {
  T at[Count];
};

#pragma winnow tune(QUERIES = {1, 2, 4}, BYTES = {4, 8, 16}, threads = pow2(128, 1024), each = {4, 16, 64})
#pragma winnow workload(n = 3000000, codes = random(n * kParts, 0, 256), tables = random(kQueries * kEntries, 0, 4096))
#pragma winnow workload(distances = zeros(kQueries * n))
template <int QUERIES, int BYTES>
__global__ void __launch_bounds__(1024) pq_search(uint16_t* __restrict__ distances, const uint8_t* __restrict__ codes,
                                                  const uint16_t* __restrict__ tables, int n) {
  using Entry = Pack<uint16_t, QUERIES>;
  using Code = Pack<uint32_t, BYTES / 4>;
  __shared__ Entry table[kEntries];
  const int query = blockIdx.y * QUERIES;
  for (int i = threadIdx.x; i < kEntries; i += blockDim.x) {
    Entry entry;
    for (int q = 0; q < QUERIES; ++q) entry.at[q] = tables[(query + q) * kEntries + i];
    table[i] = entry;
  }
  __syncthreads();
#pragma unroll 1
  for (int item = blockIdx.x * blockDim.x + threadIdx.x; item < n; item += gridDim.x * blockDim.x) {
    int sum[QUERIES] = {};
#pragma unroll
    for (int part = 0; part < kParts; part += BYTES) {
      const Code code = *reinterpret_cast<const Code*>(codes + item * kParts + part);
#pragma unroll
      for (int b = 0; b < BYTES; ++b) {
        const Entry entry = table[(part + b) * 256 + (code.at[b / 4] >> b % 4 * 8 & 255)];
        for (int q = 0; q < QUERIES; ++q) sum[q] += entry.at[q];
      }
    }
    for (int q = 0; q < QUERIES; ++q) distances[(query + q) * n + item] = sum[q];
  }
}

void run_pq_search(uint16_t* distances, const uint8_t* codes, const uint16_t* tables, int n) {
  constexpr int queries = 1;
  const int threads = 256, each = 16;
  const dim3 grid((n - 1) / (threads * each) + 1, kQueries / queries);
  pq_search<queries, 4><<<grid, threads>>>(distances, codes, tables, n);
}
