// Dedispersion for a pulsar search: for each trial dispersion measure, sums the channels of a radio spectrum, each
// shifted by its delay. A channel's lag is its delay in samples for one step of the dispersion measure.
#include <cuda_runtime.h>

constexpr int kChannels = 512, kMaxLag = 4;

#pragma winnow tune(SAMPLES = pow2(1, 8), TRIALS = {1, 2, 4}, UNROLL = {1, 4}, block.x = {32, 128}, block.y = {2, 8})
#pragma winnow workload(samples = 8192, trials = 256, pitch = samples + trials * kMaxLag)
#pragma winnow workload(spectrum = random(kChannels * pitch, 0, 256), lags = random(kChannels, 0, kMaxLag))
#pragma winnow workload(series = zeros(trials * samples))
template <int SAMPLES, int TRIALS, int UNROLL>
__global__ void dedisperse(float* __restrict__ series, const unsigned char* __restrict__ spectrum,
                           const float* __restrict__ lags, int samples, int pitch) {
  const int sample = blockIdx.x * blockDim.x * SAMPLES + threadIdx.x, stride = blockDim.x;
  const int trial = (blockIdx.y * blockDim.y + threadIdx.y) * TRIALS;
  int sums[TRIALS][SAMPLES] = {};
#pragma unroll UNROLL
  for (int channel = 0; channel < kChannels; ++channel) {
    const float lag = lags[channel];
    for (int t = 0; t < TRIALS; ++t) {
      const unsigned char* shifted = spectrum + (channel * pitch + sample + int(lag * (trial + t)));
      for (int s = 0; s < SAMPLES; ++s) sums[t][s] += shifted[s * stride];
    }
  }
  for (int t = 0; t < TRIALS; ++t)
    for (int s = 0; s < SAMPLES; ++s)
      series[(trial + t) * samples + sample + s * stride] = sums[t][s] * (1.0f / kChannels);
}

// samples is a multiple of 1024, and trials of 32.
void run_dedisperse(float* series, const unsigned char* spectrum, const float* lags, int samples, int trials,
                    int pitch) {
  constexpr int samples_each = 2, trials_each = 1;
  const dim3 block(128, 2), grid(samples / (block.x * samples_each), trials / (block.y * trials_each));
  dedisperse<samples_each, trials_each, 4><<<grid, block>>>(series, spectrum, lags, samples, pitch);
}
