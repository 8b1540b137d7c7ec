// A Kalman filter for each of many price series, which estimates a level and a trend from quotes. A quote that is not
// positive is missing. A thread loads AHEAD quotes of each of its series before it works through them.
#include <cuda_runtime.h>

struct Filter {
  float level = 0, trend = 0, ll = 1e4f, lt = 0, tt = 1;  // ll, lt and tt are the covariance.

  __device__ float step(float quote, float noise, float drift) {
    level += trend;
    ll = fmaf(2.0f, lt, ll) + tt;
    lt += tt;
    tt += drift;
    if (quote > 0) {
      const float inverse = 1.0f / (ll + noise), surprise = quote - level;
      const float to_level = ll * inverse, to_trend = lt * inverse;
      level = fmaf(to_level, surprise, level);
      trend = fmaf(to_trend, surprise, trend);
      tt = fmaf(-to_trend, lt, tt);
      lt = fmaf(-to_level, lt, lt);
      ll = fmaf(-to_level, ll, ll);
    }
    return level;
  }
};

#pragma winnow tune(SERIES = {1, 2, 4}, AHEAD = pow2(1, 16), threads = pow2(32, 512))
#pragma winnow where(SERIES * AHEAD <= 32)
#pragma winnow workload(n = 12288, ticks = 768, drift = 0.01f, noises = random(n, 0.5, 4))
#pragma winnow workload(quotes = random(ticks * n, -5, 100), levels = zeros(ticks * n))
template <int SERIES, int AHEAD>
__global__ void kalman(float* __restrict__ levels, const float* __restrict__ quotes, const float* __restrict__ noises,
                       float drift, int n, int ticks) {
  const int first = blockIdx.x * blockDim.x * SERIES + threadIdx.x;
  Filter filter[SERIES];
  float noise[SERIES];
#pragma unroll
  for (int s = 0; s < SERIES; ++s) noise[s] = noises[first + s * blockDim.x];
#pragma unroll 1
  for (int tick = 0; tick < ticks; tick += AHEAD) {
    float quote[AHEAD][SERIES];
#pragma unroll
    for (int t = 0; t < AHEAD; ++t)
#pragma unroll
      for (int s = 0; s < SERIES; ++s) quote[t][s] = quotes[(tick + t) * n + first + s * blockDim.x];
#pragma unroll
    for (int t = 0; t < AHEAD; ++t)
#pragma unroll
      for (int s = 0; s < SERIES; ++s)
        levels[(tick + t) * n + first + s * blockDim.x] = filter[s].step(quote[t][s], noise[s], drift);
  }
}

// n is a multiple of 2048, and ticks of 16.
void run_kalman(float* levels, const float* quotes, const float* noises, float drift, int n, int ticks) {
  constexpr int series = 1;
  const int threads = 128;
  kalman<series, 4><<<n / (threads * series), threads>>>(levels, quotes, noises, drift, n, ticks);
}
