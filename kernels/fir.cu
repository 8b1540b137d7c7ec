// A bank of FIR filters that keeps its taps and its window in registers, and spills when it is given too few.
#include <cuda_runtime.h>

enum { kTaps = 32, kOutputs = 8 };

#pragma winnow tune(kOutputs = {4, 8, 16, 32}, threads = pow2(64, 512), max_registers = {0, 32, 40, 48, 64, 80, 128})
#pragma winnow workload(channels = 16384, length = 1024, taps = random(kTaps * channels))
#pragma winnow workload(in = random((length + kTaps) * channels), out = zeros(length * channels))
__global__ void fir(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ taps,
                    int channels) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x, first = blockIdx.y * 128;
  float weight[kTaps];
#pragma unroll
  for (int t = 0; t < kTaps; ++t) weight[t] = taps[t * channels + channel];
#pragma unroll 1
  for (int at = first; at < first + 128; at += kOutputs) {
    float sum[kOutputs] = {};
#pragma unroll
    for (int i = 0; i < kTaps + kOutputs - 1; ++i) {
      const float sample = in[(at + i) * channels + channel];
#pragma unroll
      for (int o = 0; o < kOutputs; ++o)
        if (i - o >= 0 && i - o < kTaps) sum[o] += weight[i - o] * sample;
    }
#pragma unroll
    for (int o = 0; o < kOutputs; ++o) out[(at + o) * channels + channel] = sum[o];
  }
}

// channels is a multiple of 512, and length of 128.
void run_fir(float* out, const float* in, const float* taps, int channels, int length) {
  const int threads = 128;
  fir<<<dim3(channels / threads, length / 128), threads>>>(out, in, taps, channels);
}
