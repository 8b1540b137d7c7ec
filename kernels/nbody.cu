// All-pairs gravity. It is bound by arithmetic and special functions.
#include <cuda_runtime.h>

#define THREADS 128
#define BODIES 1
#define UNROLL 1
#define STAGED 0

#pragma winnow tune(THREADS = pow2(32, 1024), BODIES = pow2(1, 8), UNROLL = {1, 4, 16}, STAGED = {0, 1})
#pragma winnow workload(n = 32768, bodies = random(n), forces = zeros(n)) check(rtol = 1e-3, atol = 1)
__global__ void nbody(float4* __restrict__ forces, const float4* __restrict__ bodies, int n) {
  constexpr int kUnroll = UNROLL;
  const int first = blockIdx.x * THREADS * BODIES + threadIdx.x;
  float4 own[BODIES], force[BODIES] = {};
  for (int b = 0; b < BODIES; ++b) own[b] = bodies[first + b * THREADS];
  for (int base = 0; base < n; base += THREADS) {
#if STAGED
    __shared__ float4 tile[THREADS];
    __syncthreads();
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
#else
    const float4* tile = bodies + base;
#endif
#pragma unroll kUnroll
    for (int j = 0; j < THREADS; ++j) {
      const float4 other = tile[j];
      for (int b = 0; b < BODIES; ++b) {
        const float x = other.x - own[b].x, y = other.y - own[b].y, z = other.z - own[b].z;
        const float inverse = rsqrtf(x * x + y * y + z * z + 0.01f);
        const float pull = other.w * inverse * inverse * inverse;
        force[b].x += x * pull;
        force[b].y += y * pull;
        force[b].z += z * pull;
      }
    }
  }
  for (int b = 0; b < BODIES; ++b) forces[first + b * THREADS] = force[b];
}

// n is a multiple of 8192.
void run_nbody(float4* forces, const float4* bodies, int n) {
  nbody<<<n / (THREADS * BODIES), THREADS>>>(forces, bodies, n);
}
