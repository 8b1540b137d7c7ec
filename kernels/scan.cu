// Prefix sums of each segment of 8,192 integers. It stresses barriers and the chain from tile to tile.
#include <cuda_runtime.h>

constexpr int kSegment = 8192;

#pragma winnow tune(THREADS = pow2(32, 1024), ITEMS = pow2(1, 16), SHUFFLES = {0, 1}, STAGED = {0, 1})
#pragma winnow where(THREADS * ITEMS <= kSegment)
#pragma winnow workload(n = 1 << 25, in = random(n, 0, 100), out = zeros(n))
template <int THREADS, int ITEMS, bool SHUFFLES, bool STAGED>
__global__ void __launch_bounds__(THREADS) scan(int* __restrict__ out, const int* __restrict__ in) {
  __shared__ int tile[STAGED ? THREADS * ITEMS : 1], sums[THREADS];
  const int t = threadIdx.x;
  int carry = 0;
#pragma unroll 1
  for (int base = blockIdx.x * kSegment; base < (blockIdx.x + 1) * kSegment; base += THREADS * ITEMS) {
    for (int i = 0; STAGED && i < ITEMS; ++i) tile[i * THREADS + t] = in[base + i * THREADS + t];
    __syncthreads();
    int item[ITEMS], own = 0;
    for (int i = 0; i < ITEMS; ++i) item[i] = own += STAGED ? tile[t * ITEMS + i] : in[base + t * ITEMS + i];
    int through = own, total = 0;
    if (SHUFFLES) {
      for (int distance = 1; distance < 32; distance *= 2)
        if (const int left = __shfl_up_sync(0xffffffff, through, distance); t % 32 >= distance) through += left;
      if (t % 32 == 31) sums[t / 32] = through;
      __syncthreads();
      for (int warp = 0; warp < THREADS / 32; ++warp) {
        through += warp < t / 32 ? sums[warp] : 0;
        total += sums[warp];
      }
    } else {
      for (int distance = 1; distance <= THREADS; distance *= 2) {
        sums[t] = through;
        __syncthreads();
        if (t >= distance) through += sums[t - distance];
        total = sums[THREADS - 1];
        __syncthreads();
      }
    }
    for (int i = 0; i < ITEMS; ++i)
      (STAGED ? tile[t * ITEMS + i] : out[base + t * ITEMS + i]) = carry + through - own + item[i];
    carry += total;
    __syncthreads();
    for (int i = 0; STAGED && i < ITEMS; ++i) out[base + i * THREADS + t] = tile[i * THREADS + t];
  }
}

void run_scan(int* out, const int* in, int n) {
  constexpr int threads = 256;
  scan<threads, 1, false, false><<<n / kSegment, threads>>>(out, in);
}
