// Monte Carlo payoffs of an Asian call: each path draws its own normal numbers, and averages its prices.
#include <cuda_runtime.h>

constexpr int kDays = 252;

// A step of xorshift, as a number above 0 and at most 1.
__device__ inline float uniform(unsigned& state) {
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return __fmul_rn((state >> 8) + 1, 1.0f / (1 << 24));
}

#pragma winnow tune(PATHS = {1, 2, 4, 8}, UNROLL = {1, 2, 3}, threads = pow2(32, 512))
#pragma winnow workload(n = 1 << 19, seeds = random(n, 1, 2000000000), payoffs = zeros(n))
#pragma winnow workload(spot = 100.0f, strike = 95.0f, drift = 0.0001f, volatility = 0.015f)
template <int PATHS, int UNROLL>
__global__ void asian(float* __restrict__ payoffs, const unsigned* __restrict__ seeds, float spot, float strike,
                      float drift, float volatility) {
  const int first = blockIdx.x * blockDim.x * PATHS + threadIdx.x;
  unsigned state[PATHS];
  float level[PATHS] = {}, sum[PATHS] = {};
  for (int p = 0; p < PATHS; ++p) state[p] = seeds[first + p * blockDim.x];
#pragma unroll UNROLL
  for (int day = 0; day < kDays; day += 2)
#pragma unroll
    for (int p = 0; p < PATHS; ++p) {
      const float square = fmaxf(__fmul_rn(-1.38629436f, __log2f(uniform(state[p]))), 1e-12f);
      const float radius = __fmul_rn(volatility, __fmul_rn(square, rsqrtf(square)));
      float normal[2];
      __sincosf(fmaf(6.28318531f, uniform(state[p]), -3.14159265f), &normal[0], &normal[1]);
      for (const float part : normal) {
        level[p] += fmaf(radius, part, drift);
        sum[p] = __fadd_rn(sum[p], __expf(level[p]));
      }
    }
  for (int p = 0; p < PATHS; ++p) payoffs[first + p * blockDim.x] = fmaxf(fmaf(sum[p], spot / kDays, -strike), 0);
}

// n is a multiple of 4096.
void run_asian(float* payoffs, const unsigned* seeds, int n, float spot, float strike, float drift, float volatility) {
  constexpr int paths = 1;
  const int threads = 128;
  asian<paths, 1><<<n / (threads * paths), threads>>>(payoffs, seeds, spot, strike, drift, volatility);
}
