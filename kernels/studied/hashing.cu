// A keyed 64-bit hash of each record of 64 bytes, by rounds of additions, rotations and exclusive ors.
#include <cuda_runtime.h>

#include <cstdint>

constexpr int kWords = 8;

template <int Count>
struct alignas(8 * Count) Words {
  uint64_t at[Count];
};

__device__ uint64_t rotated(uint64_t word, int bits) { return word << bits | word >> (64 - bits); }

__device__ void mix(uint64_t& a, uint64_t& b, uint64_t& c, uint64_t& d) {
  a += b, c += d;
  b = rotated(b, 13) ^ a, d = rotated(d, 16) ^ c;
  a = rotated(a, 32) + d, c += b;
  b = rotated(b, 17) ^ c, d = rotated(d, 21) ^ a;
}

#pragma winnow tune(VECTOR = {1, 2}, UNROLL = {1, 2, 4}, threads = pow2(64, 1024), each = {1, 2, 4, 16})
#pragma winnow workload(n = 1 << 21, key = 20240607, records = random(n * kWords, 0, 2000000000), hashes = zeros(n))
template <int VECTOR, int UNROLL>
__global__ void hashing(uint64_t* __restrict__ hashes, const uint64_t* __restrict__ records, uint64_t key, int n) {
  constexpr int kPacks = kWords / VECTOR;
#pragma unroll 1
  for (int record = blockIdx.x * blockDim.x + threadIdx.x; record < n; record += gridDim.x * blockDim.x) {
    uint64_t a = key, b = key ^ 0x9e3779b97f4a7c15, c = ~key, d = key + 0xc2b2ae3d27d4eb4f;
#pragma unroll UNROLL
    for (int i = 0; i < kPacks; ++i) {
      const Words<VECTOR> pack = reinterpret_cast<const Words<VECTOR>*>(records)[record * kPacks + i];
      for (const uint64_t word : pack.at) {
        d ^= word;
        for (int round = 0; round < 3; ++round) mix(a, b, c, d);
        a ^= word;
      }
    }
    for (int round = 0; round < 4; ++round) mix(a, b, c, d);
    hashes[record] = a ^ b ^ c ^ d;
  }
}

void run_hashing(uint64_t* hashes, const uint64_t* records, uint64_t key, int n) {
  const int threads = 256, each = 1;
  hashing<1, 1><<<(n - 1) / (threads * each) + 1, threads>>>(hashes, records, key, n);
}
