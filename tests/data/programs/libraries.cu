// Device libraries, a macro that several kernels share, and what nvcc accepts but Clang does not.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/block/block_reduce.cuh>

#include "harness.cuh"

#define B 32

#pragma winnow tune(B = {32, 128,}) /* a comment */ workload(n = kCount, x = zeros(n))  // and another
__global__ void with_cub(float* x, int n) {
  using Reduce = cub::BlockReduce<int, B>;
  __shared__ typename Reduce::TempStorage storage;
  const int count = Reduce(storage).Sum(1);
  __stcs(&x[blockIdx.x * B + threadIdx.x], threadIdx.x == 0 ? count / B + n % 3 : 1.0f + n % 3);
}

#ifdef __NVCC__
#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n), h = random(n), b = random(n))
__global__ void with_halves(float* x, const __half* h, const __nv_bfloat16* b, int n) {
  const auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  const int i = blockIdx.x * B + threadIdx.x;
#if B > 32
  const int lanes = __reduce_add_sync(~0U, 1);
#else
  const int lanes = warp.size();
#endif
  if (i < n) x[i] += warp.shfl_xor(__half2float(h[i]) + __bfloat162float(b[i]), 1) + lanes;
}
#endif

int main() {
  float* x = allocate();
  const int n = max(kCount, 1);
  with_cub<<<n / B, B>>>(x, n);
  with_halves<<<n / B, B>>>(x, allocate<__half>(), allocate<__nv_bfloat16>(), n);
  report(x);
}
