// Picks the seeds of a read mapper: for each window of ten 15-mers of a DNA sequence, the place of the canonical 15-mer
// with the least hash. A thread rolls the 15-mer along RUN neighbouring places.
#include <cuda_runtime.h>

constexpr int kLetters = 15, kWindow = 10;
constexpr unsigned kMask = (1u << 2 * kLetters) - 1;

__device__ unsigned scrambled(unsigned key) {
  key *= 0x9e3779b1u;
  key ^= key >> 15;
  key *= 0x2c9277b5u;
  return key ^ (key >> 13);
}

#pragma winnow tune(RUN = pow2(1, 16), STAGE = {0, 1}, PAD = {0, 1}, threads = pow2(64, 512))
#pragma winnow workload(n = 1 << 24, bases = random(n + 64, 0, 4), offsets = zeros(n))
template <int RUN, int STAGE, int PAD>
__global__ void minimizers(unsigned char* __restrict__ offsets, const unsigned char* __restrict__ bases) {
  extern __shared__ unsigned hashes[];
  const auto slot = [](int i) { return i + PAD * (i / 32); };
  const int tile = blockDim.x * RUN, first = blockIdx.x * tile, places = tile + kWindow - 1;
  const unsigned char* letters = bases + first;
  if (STAGE) {
    unsigned* words = hashes + slot(tile + 32);
    for (int i = threadIdx.x; i < tile / 4 + 8; i += blockDim.x)
      words[i] = reinterpret_cast<const unsigned*>(letters)[i];
    letters = reinterpret_cast<const unsigned char*>(words);
    __syncthreads();
  }
#pragma unroll 1
  for (int start = threadIdx.x * RUN; start < places; start += tile) {
    unsigned forward = 0, backward = 0;
#pragma unroll
    for (int i = 0; i < kLetters - 1 + RUN; ++i) {
      const unsigned letter = letters[start + i] & 3;
      forward = (forward << 2 | letter) & kMask;
      backward = backward >> 2 | (3 - letter) << (2 * kLetters - 2);
      if (i >= kLetters - 1) hashes[slot(start + i - kLetters + 1)] = scrambled(min(forward, backward));
    }
  }
  __syncthreads();
#pragma unroll 2
  for (int step = 0; step < RUN; ++step) {
    const int window = step * blockDim.x + threadIdx.x;
    unsigned least = hashes[slot(window)], offset = 0;
#pragma unroll
    for (int k = 1; k < kWindow; ++k) {
      const unsigned hash = hashes[slot(window + k)];
      if (hash < least) least = hash, offset = k;
    }
    offsets[first + window] = offset;
  }
}

// n is a multiple of 8192, and 64 more bases follow the first n.
void run_minimizers(unsigned char* offsets, const unsigned char* bases, int n) {
  constexpr int run = 4, stage = 0, pad = 0;
  const int threads = 256, tile = threads * run, padded = tile + 32;
  const int bytes = 4 * (padded + pad * padded / 32) + stage * padded;
  minimizers<run, stage, pad><<<n / tile, threads, bytes>>>(offsets, bases);
}
