// Viterbi decoding of a rate-1/2 code with 64 states: a warp for each frame, with its decisions in shared memory.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kBits = 256, kStates = 64, kFirstTaps = 0171, kSecondTaps = 0133;

#pragma winnow tune(WARPS = {1, 2, 4, 8, 12}, SHUFFLE = {0, 1}, STAGE = {0, 1}, UNROLL = pow2(1, 8))
#pragma winnow workload(frames = 12000, soft = random(frames * kBits * 2, 0, 256), decoded = zeros(frames * kBits / 32))
template <int WARPS, int SHUFFLE, int STAGE, int UNROLL>
__global__ void __launch_bounds__(32 * WARPS)
    viterbi(uint32_t* __restrict__ decoded, const uint8_t* __restrict__ soft, int frames) {
  __shared__ uint2 decisions[WARPS][kBits];
  __shared__ uchar2 staged[WARPS][STAGE ? kBits : 1];
  __shared__ int costs[WARPS][2][SHUFFLE ? 1 : kStates];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, frame = blockIdx.x * WARPS + warp;
  if (frame >= frames) return;
  const uchar2* symbols = reinterpret_cast<const uchar2*>(soft) + frame * kBits;
  if (STAGE) {
    for (int i = lane; i < kBits; i += 32) staged[warp][i] = symbols[i];
    __syncwarp();
  }
  // A lane owns the states 2 * lane and 2 * lane + 1, both of which follow the states lane and lane + 32.
  const int first_sent = __popc(2 * lane & kFirstTaps) % 2 * 255,
            second_sent = __popc(2 * lane & kSecondTaps) % 2 * 255;
  int low = lane == 0 ? 0 : 1 << 20, high = 1 << 20;
#pragma unroll UNROLL
  for (int t = 0; t < kBits; ++t) {
    const uchar2 symbol = STAGE ? staged[warp][t] : symbols[t];
    const int same = (symbol.x ^ first_sent) + (symbol.y ^ second_sent), flipped = 510 - same;
    const int even = min(low + same, high + flipped), odd = min(low + flipped, high + same);
    const uint2 from_high = {__ballot_sync(0xffffffff, even < low + same),
                             __ballot_sync(0xffffffff, odd < low + flipped)};
    if (lane == 0) decisions[warp][t] = from_high;
    if constexpr (SHUFFLE) {
      const int low_even = __shfl_sync(0xffffffff, even, lane / 2), low_odd = __shfl_sync(0xffffffff, odd, lane / 2);
      const int high_even = __shfl_sync(0xffffffff, even, lane / 2 + 16);
      const int high_odd = __shfl_sync(0xffffffff, odd, lane / 2 + 16);
      low = lane % 2 ? low_odd : low_even, high = lane % 2 ? high_odd : high_even;
    } else {
      int* next = costs[warp][t % 2];
      next[2 * lane] = even, next[2 * lane + 1] = odd;
      __syncwarp();
      low = next[lane], high = next[lane + 32];
    }
  }
  if (lane != 0) return;
  uint32_t state = 0, word = 0;  // A frame ends with zeros, which bring the encoder back to state 0.
#pragma unroll UNROLL
  for (int t = kBits - 1; t >= 0; --t) {
    const uint2 from_high = decisions[warp][t];
    word = word << 1 | state % 2;
    state = state / 2 + ((state % 2 ? from_high.y : from_high.x) >> state / 2 & 1) * 32;
    if (t % 32 == 0) decoded[(frame * kBits + t) / 32] = word;
  }
}

void run_viterbi(uint32_t* decoded, const uint8_t* soft, int frames) {
  constexpr int warps = 4;
  viterbi<warps, 0, 0, 1><<<(frames + warps - 1) / warps, 32 * warps>>>(decoded, soft, frames);
}
