// Softmax of each row, in three passes over it. It stresses the capacity of L1 and L2.
#include <cuda_runtime.h>

template <bool Largest>
__device__ float across_block(float value) {
  __shared__ float partial[32];
  const auto across_warp = [](float own) {
    for (int distance = 16; distance > 0; distance /= 2) {
      const float other = __shfl_xor_sync(0xffffffff, own, distance);
      own = Largest ? fmaxf(own, other) : own + other;
    }
    return own;
  };
  value = across_warp(value);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  return across_warp(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : 0);
}

#pragma winnow tune(WIDTH = {1, 2, 4}, UNROLL = {1, 2, 4, 8}, STAGED = {0, 1}, threads = pow2(32, 1024))
#pragma winnow workload(rows = 8192, length = 6144, in = random(rows * length), out = zeros(rows * length))
#pragma winnow check(rtol = 1e-4)
template <int WIDTH, int UNROLL, bool STAGED>
__global__ void softmax(float* __restrict__ out, const float* __restrict__ in, int length) {
  struct alignas(4 * WIDTH) Pack {
    float part[WIDTH];
  };
  extern __shared__ float4 stage[];
  const Pack* row = reinterpret_cast<const Pack*>(in + size_t{blockIdx.x} * length);
  const Pack* again = STAGED ? reinterpret_cast<Pack*>(stage) : row;
  float largest = 0, sum = 0;
#pragma unroll UNROLL
  for (int i = threadIdx.x; i < length / WIDTH; i += blockDim.x) {
    const Pack pack = row[i];
    if (STAGED) reinterpret_cast<Pack*>(stage)[i] = pack;
    for (const float value : pack.part) largest = fmaxf(largest, value);
  }
  largest = across_block<true>(largest);
#pragma unroll UNROLL
  for (int i = threadIdx.x; i < length / WIDTH; i += blockDim.x) {
    const Pack pack = again[i];
    for (const float value : pack.part) sum += __expf(value - largest);
  }
  const float scale = 1 / across_block<false>(sum);
#pragma unroll UNROLL
  for (int i = threadIdx.x; i < length / WIDTH; i += blockDim.x) {
    Pack pack = again[i];
    for (float& value : pack.part) value = __expf(value - largest) * scale;
    reinterpret_cast<Pack*>(out + size_t{blockIdx.x} * length)[i] = pack;
  }
}

void run_softmax(float* out, const float* in, int rows, int length) {
  constexpr bool staged = false;
  const int threads = 256;
  softmax<1, 1, staged><<<rows, threads, staged ? length * sizeof(float) : 0>>>(out, in, length);
}
