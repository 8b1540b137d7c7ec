// The recurrence of a selective state space layer: each channel carries 16 states along a sequence, and they decay at
// rates that depend on the input. LANES threads share a channel's states.
#include <cuda_runtime.h>

constexpr int kStates = 16;

#pragma winnow tune(LANES = pow2(1, 16), CHUNK = {16, 64}, UNROLL = {1, 4}, threads = pow2(64, 512))
#pragma winnow workload(batch = 8, length = 512, channels = 2048, in = random(batch * length * channels, -1, 1))
#pragma winnow workload(deltas = random(batch * length * channels, 0.001, 0.1))
#pragma winnow workload(rates = random(channels * kStates, -16, -1), out = zeros(batch * length * channels))
#pragma winnow workload(gates = random(batch * length * kStates, -1, 1))
#pragma winnow check(rtol = 1e-4, atol = 1e-5)
template <int LANES, int CHUNK, int UNROLL>
__global__ void selective_scan(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ deltas,
                               const float* __restrict__ rates, const float2* __restrict__ gates, int length,
                               int channels) {
  constexpr int kOwn = kStates / LANES;
  __shared__ float2 staged[CHUNK * kStates];  // x weighs what enters a state, and y what leaves it.
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, channel = thread / LANES, lane = thread % LANES;
  float rate[kOwn], state[kOwn] = {};
#pragma unroll
  for (int s = 0; s < kOwn; ++s) rate[s] = rates[channel * kStates + s * LANES + lane];
#pragma unroll 1
  for (int start = 0; start < length; start += CHUNK) {
    const int token = blockIdx.y * length + start;
    for (int i = threadIdx.x; i < CHUNK * kStates; i += blockDim.x) staged[i] = gates[token * kStates + i];
    __syncthreads();
#pragma unroll UNROLL
    for (int t = 0; t < CHUNK; ++t) {
      const int i = (token + t) * channels + channel;
      const float delta = deltas[i], drive = delta * in[i];
      float sum = 0;
#pragma unroll
      for (int s = 0; s < kOwn; ++s) {
        const float2 gate = staged[t * kStates + s * LANES + lane];
        state[s] = fmaf(__expf(delta * rate[s]), state[s], drive * gate.x);
        sum = fmaf(state[s], gate.y, sum);
      }
#pragma unroll
      for (int other = LANES / 2; other > 0; other /= 2) sum += __shfl_xor_sync(0xffffffff, sum, other);
      if (lane == 0) out[i] = sum;
    }
    __syncthreads();
  }
}

// length is a multiple of 64, and channels of 512.
void run_selective_scan(float* out, const float* in, const float* deltas, const float* rates, const float2* gates,
                        int batch, int length, int channels) {
  constexpr int lanes = 1;
  const int threads = 128;
  const dim3 grid(channels * lanes / threads, batch);
  selective_scan<lanes, 16, 1><<<grid, threads>>>(out, in, deltas, rates, gates, length, channels);
}
