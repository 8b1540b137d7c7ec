// Sums the rows of an embedding table that each bag names, as a recommender does: wide gathers through an index array.
#include <cuda_runtime.h>

template <int Width>
struct alignas(4 * Width) Floats {
  float part[Width];
};

#pragma winnow tune(LANES = pow2(2, 32), WIDTH = {1, 2, 4}, UNROLL = {1, 4}, threads = pow2(64, 1024))
#pragma winnow where(LANES * WIDTH <= 64)
#pragma winnow workload(bags = 1 << 16, length = 24, rows = 1 << 20, table = random(rows * 64))
#pragma winnow workload(indices = random(bags * length, 0, rows), out = zeros(bags * 64))
template <int LANES, int WIDTH, int UNROLL>
__global__ void embedding(float* __restrict__ out, const float* __restrict__ table, const int* __restrict__ indices,
                          int bags, int length) {
  using Pack = Floats<WIDTH>;
  constexpr int kPacks = 64 / WIDTH;
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, bag = thread / LANES;
  if (bag >= bags) return;
  for (int pack = thread % LANES; pack < kPacks; pack += LANES) {
    Pack sum = {};
#pragma unroll UNROLL
    for (int k = 0; k < length; ++k) {
      const Pack row = reinterpret_cast<const Pack*>(table)[indices[bag * length + k] * kPacks + pack];
      for (int i = 0; i < WIDTH; ++i) sum.part[i] += row.part[i];
    }
    reinterpret_cast<Pack*>(out)[bag * kPacks + pack] = sum;
  }
}

void run_embedding(float* out, const float* table, const int* indices, int bags, int length) {
  constexpr int lanes = 32;
  const int threads = 256;
  embedding<lanes, 1, 1><<<(bags * lanes + threads - 1) / threads, threads>>>(out, table, indices, bags, length);
}
