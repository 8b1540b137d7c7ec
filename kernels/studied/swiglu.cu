// The gated activation of a transformer's feed-forward layer, silu(gate) * up, in half precision.
#include <cuda_fp16.h>

template <int N>
struct alignas(2 * N) Halves {
  __half at[N];
};

#pragma winnow tune(VECTOR = {1, 2, 4, 8}, ITEMS = {1, 2, 4}, threads = pow2(32, 1024))
#pragma winnow workload(n = 2048 * 14336, gate = random(n, -4, 4), up = random(n, -2, 2), out = zeros(n))
template <int VECTOR, int ITEMS>
__global__ void swiglu(__half* __restrict__ out, const __half* __restrict__ gate, const __half* __restrict__ up) {
  using Pack = Halves<VECTOR>;
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * blockDim.x + threadIdx.x;
    const Pack gates = reinterpret_cast<const Pack*>(gate)[i], ups = reinterpret_cast<const Pack*>(up)[i];
    Pack result;
#pragma unroll
    for (int v = 0; v < VECTOR; ++v) {
      const float x = __half2float(gates.at[v]);
      result.at[v] = __float2half(__fmul_rn(__fdividef(x, __fadd_rn(1, __expf(-x))), __half2float(ups.at[v])));
    }
    reinterpret_cast<Pack*>(out)[i] = result;
  }
}

// n is a multiple of 2^15.
void run_swiglu(__half* out, const __half* gate, const __half* up, int n) {
  constexpr int vector = 2, items = 1;
  const int threads = 256;
  swiglu<vector, items><<<n / (threads * vector * items), threads>>>(out, gate, up);
}
