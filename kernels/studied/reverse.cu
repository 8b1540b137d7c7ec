// Reverses each run of 256 floats. One thread fetches the block's tile with a bulk copy, which needs sm_90.
#include <cuda/ptx>

#include <cstdint>

#define TILE 1024
#define PIECES 1

#pragma winnow tune(TILE = pow2(256, 8192), PIECES = {1, 4, 16}, threads = pow2(32, 1024))
#pragma winnow where(threads <= TILE)
#pragma winnow workload(n = 1 << 25, in = random(n), out = zeros(n))
__global__ void reverse(float* __restrict__ out, const float* __restrict__ in) {
#if __CUDA_ARCH__ >= 900
  namespace ptx = cuda::ptx;
  __shared__ __align__(128) float tile[TILE];
  __shared__ uint64_t arrived;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&arrived, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, sizeof tile);
    for (int at = 0; at < TILE; at += TILE / PIECES)
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile + at, in + blockIdx.x * TILE + at,
                         sizeof tile / PIECES, &arrived);
  }
  __syncthreads();
  while (!ptx::mbarrier_try_wait_parity(&arrived, 0)) continue;
#else
  const float* tile = in + blockIdx.x * TILE;
#endif
  for (int i = threadIdx.x; i < TILE; i += blockDim.x) out[blockIdx.x * TILE + i] = tile[i ^ 255];
}

// n is a multiple of 8192.
void run_reverse(float* out, const float* in, int n) {
  const int threads = 256;
  reverse<<<n / TILE, threads>>>(out, in);
}
