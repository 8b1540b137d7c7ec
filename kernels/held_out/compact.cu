// Lists the rows of a table that pass a filter on two columns. Each warp, or each block, claims its room atomically.
#include <cuda_runtime.h>

template <int Count>
struct alignas(4 * Count) Ints {
  int at[Count];
};

#pragma winnow tune(THREADS = pow2(128, 1024), VECTOR = {1, 2, 4}, PACKS = {1, 2, 4}, BY_BLOCK = {0, 1})
#pragma winnow workload(n = 1 << 24, days = random(n, 0, 2555), amounts = random(n, 1, 51))
#pragma winnow workload(from = 730, until = 1460, most = 24, rows = zeros(n), count = zeros(1))
#pragma winnow check(unordered = {rows})
template <int THREADS, int VECTOR, int PACKS, int BY_BLOCK>
__global__ void __launch_bounds__(THREADS)
    compact(int* __restrict__ rows, unsigned* __restrict__ count, const int* __restrict__ days,
            const int* __restrict__ amounts, int from, int until, int most, int n) {
  using Pack = Ints<VECTOR>;
  __shared__ unsigned offsets[THREADS / 32], block_start;
  const int first = blockIdx.x * THREADS * PACKS + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned passed = 0;
#pragma unroll
  for (int p = 0; p < PACKS; ++p) {
    const Pack day = reinterpret_cast<const Pack*>(days)[first + p * THREADS];
    const Pack amount = reinterpret_cast<const Pack*>(amounts)[first + p * THREADS];
    for (int v = 0; v < VECTOR; ++v)
      if (day.at[v] >= from && day.at[v] < until && amount.at[v] <= most) passed |= 1u << (p * VECTOR + v);
  }
  unsigned through = __popc(passed), slot = 0;
  for (int distance = 1; distance < 32; distance *= 2) {
    const unsigned before = __shfl_up_sync(0xffffffff, through, distance);
    if (lane >= distance) through += before;
  }
  if (BY_BLOCK) {
    if (lane == 31) offsets[warp] = through;
    __syncthreads();
    if (threadIdx.x == 0) {
      unsigned total = 0;
      for (int w = 0; w < THREADS / 32; ++w) {
        const unsigned size = offsets[w];
        offsets[w] = total, total += size;
      }
      block_start = atomicAdd(count, total);
    }
    __syncthreads();
    slot = block_start + offsets[warp];
  } else {
    if (lane == 31 && through > 0) slot = atomicAdd(count, through);
    slot = __shfl_sync(0xffffffff, slot, 31);
  }
  slot += through - __popc(passed);
#pragma unroll
  for (int i = 0; i < PACKS * VECTOR; ++i)
    if ((passed >> i & 1) && slot < n) rows[slot++] = (first + i / VECTOR * THREADS) * VECTOR + i % VECTOR;
}

// n is a multiple of 16,384, and *count starts at 0.
void run_compact(int* rows, unsigned* count, const int* days, const int* amounts, int from, int until, int most,
                 int n) {
  constexpr int threads = 256, vector = 1, packs = 1;
  compact<threads, vector, packs, 1>
      <<<n / (threads * vector * packs), threads>>>(rows, count, days, amounts, from, until, most, n);
}
