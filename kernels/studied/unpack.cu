// Decodes a database column that is stored as bit-packed 11-bit codes into a dictionary of 32-bit values.
#include <cuda_runtime.h>

constexpr int kBits = 11, kEntries = 1 << kBits;

template <int Width>
struct alignas(4 * Width) Values {
  int at[Width];
};

#pragma winnow tune(WIDTH = {1, 2, 4}, STEPS = {1, 4, 16, 64}, STAGE = {0, 1}, threads = pow2(128, 1024))
#pragma winnow workload(rows = 3 << 24, packed = random(rows / 32 * kBits + 2, 0, 4294967295))
#pragma winnow workload(dictionary = random(kEntries, 0, 1000000), out = zeros(rows))
template <int WIDTH, int STEPS, int STAGE>
__global__ void unpack(int* __restrict__ out, const unsigned* __restrict__ packed, const int* __restrict__ dictionary,
                       int rows) {
  __shared__ int staged[STAGE ? kEntries : 1];
  if (STAGE) {
    for (int i = threadIdx.x; i < kEntries; i += blockDim.x) staged[i] = dictionary[i];
    __syncthreads();
  }
#pragma unroll 4
  for (int step = 0; step < STEPS; ++step) {
    const unsigned group = (blockIdx.x * STEPS + step) * blockDim.x + threadIdx.x;
    if (group * WIDTH >= rows) return;
    const unsigned bit = group * WIDTH * kBits, word = bit / 32, shift = bit % 32;
    const unsigned first = packed[word], second = packed[word + 1];
    unsigned long long codes = __funnelshift_r(first, second, shift);
    if (WIDTH * kBits > 32)
      codes |= static_cast<unsigned long long>(__funnelshift_r(second, packed[word + 2], shift)) << 32;
    Values<WIDTH> values;
#pragma unroll
    for (int v = 0; v < WIDTH; ++v) {
      const int code = (codes >> (v * kBits)) & (kEntries - 1);
      values.at[v] = STAGE ? staged[code] : dictionary[code];
    }
    reinterpret_cast<Values<WIDTH>*>(out)[group] = values;
  }
}

// rows is a multiple of 32 below 2^28, and packed ends with two spare words.
void run_unpack(int* out, const unsigned* packed, const int* dictionary, int rows) {
  constexpr int width = 1, steps = 4;
  const int threads = 256, tile = threads * width * steps;
  unpack<width, steps, 0><<<(rows + tile - 1) / tile, threads>>>(out, packed, dictionary, rows);
}
