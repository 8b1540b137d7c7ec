// Rounds groups of 32 weights to bytes, with a scale for each group, as language models store them: narrow stores.
#include <cuda_runtime.h>

#include <cstdint>

#pragma winnow tune(EACH = pow2(1, 32), GROUPS = {1, 2, 4}, threads = pow2(32, 1024))
#pragma winnow workload(n = 1 << 25, in = random(n, -1, 1), out = zeros(n), scales = zeros(n / 32))
template <int EACH, int GROUPS>
__global__ void quantize(int8_t* __restrict__ out, float* __restrict__ scales, const float* __restrict__ in) {
#pragma unroll
  for (int group = 0; group < GROUPS; ++group) {
    const int first = ((blockIdx.x * GROUPS + group) * blockDim.x + threadIdx.x) * EACH;
    float own[EACH], largest = 0;
    for (int i = 0; i < EACH; ++i) largest = fmaxf(largest, fabsf(own[i] = in[first + i]));
    for (int distance = 16 / EACH; distance > 0; distance /= 2)
      largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, distance));
    const float factor = largest > 0 ? 127 / largest : 0;
    for (int i = 0; i < EACH; ++i) out[first + i] = static_cast<int8_t>(__float2int_rn(own[i] * factor));
    if (first % 32 == 0) scales[first / 32] = largest;
  }
}

// n is a multiple of 2^17.
void run_quantize(int8_t* out, float* scales, const float* in, int n) {
  constexpr int each = 1, groups = 1;
  const int threads = 32;
  quantize<each, groups><<<n / (threads * each * groups), threads>>>(out, scales, in);
}
