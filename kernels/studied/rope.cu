// Rotary position embedding on halves: element i of a head turns with element i + 64, by angles from a table.
#include <cuda_fp16.h>

constexpr int kHeads = 32, kHalf = 64, kPositions = 4096;

template <typename T, int Count>
struct alignas(sizeof(T) * Count) Vector {
  T at[Count];
};

#pragma winnow tune(VECTOR = pow2(1, 8), HEADS = pow2(1, 16), threads = pow2(64, 512))
#pragma winnow workload(tokens = 8192, positions = random(tokens, 0, kPositions))
#pragma winnow workload(cosines = random(kPositions * kHalf, -1, 1), sines = random(kPositions * kHalf, -1, 1))
#pragma winnow workload(in = random(tokens * kHeads * 2 * kHalf, -1, 1), out = zeros(tokens * kHeads * 2 * kHalf))
template <int VECTOR, int HEADS>
__global__ void rope(__half* __restrict__ out, const __half* __restrict__ in, const float* __restrict__ cosines,
                     const float* __restrict__ sines, const int* __restrict__ positions, int tokens) {
  using Halves = Vector<__half, VECTOR>;
  using Floats = Vector<float, VECTOR>;
  constexpr int kLanes = kHalf / VECTOR;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread % kLanes;
  const int first = thread / kLanes * HEADS, token = first / kHeads;
  if (token >= tokens) return;
  const Floats cosine = reinterpret_cast<const Floats*>(cosines)[positions[token] * kLanes + lane];
  const Floats sine = reinterpret_cast<const Floats*>(sines)[positions[token] * kLanes + lane];
#pragma unroll 4
  for (int head = 0; head < HEADS; ++head) {
    const int i = (first + head) * 2 * kLanes + lane;
    Halves low = reinterpret_cast<const Halves*>(in)[i], high = reinterpret_cast<const Halves*>(in)[i + kLanes];
    for (int v = 0; v < VECTOR; ++v) {
      const float x = __half2float(low.at[v]), y = __half2float(high.at[v]);
      low.at[v] = __float2half(fmaf(x, cosine.at[v], -y * sine.at[v]));
      high.at[v] = __float2half(fmaf(y, cosine.at[v], x * sine.at[v]));
    }
    reinterpret_cast<Halves*>(out)[i] = low;
    reinterpret_cast<Halves*>(out)[i + kLanes] = high;
  }
}

void run_rope(__half* out, const __half* in, const float* cosines, const float* sines, const int* positions,
              int tokens) {
  constexpr int vector = 2, heads = 1;
  const int threads = 256, work = tokens * (kHeads / heads) * (kHalf / vector);
  rope<vector, heads><<<(work + threads - 1) / threads, threads>>>(out, in, cosines, sines, positions, tokens);
}
