// Screens a library of 1024-bit molecular fingerprints: each gets its best Tanimoto similarity to a set of queries.
#include <cuda_runtime.h>

constexpr int kQuads = 8;

__device__ int bits(uint4 a) { return __popc(a.x) + __popc(a.y) + __popc(a.z) + __popc(a.w); }

__device__ int common(uint4 a, uint4 b) { return bits(make_uint4(a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w)); }

#pragma winnow tune(MOLECULES = {1, 2, 4}, TILE = pow2(8, 128), UNROLL = {1, 2}, threads = pow2(64, 512))
#pragma winnow where(MOLECULES * threads <= 512)
#pragma winnow workload(n = 100000, count = 256, library = random(kQuads * n, 0, 4294967295))
#pragma winnow workload(queries = random(count * kQuads, 0, 4294967295), best = zeros(n))
template <int MOLECULES, int TILE, int UNROLL>
__global__ void tanimoto(unsigned* __restrict__ best, const uint4* __restrict__ library,
                         const uint4* __restrict__ queries, int n, int count) {
  __shared__ uint4 tile[TILE * kQuads];
  __shared__ int sizes[TILE];
  for (int i = threadIdx.x; i < TILE * kQuads; i += blockDim.x) {
    const int quad = blockIdx.y * TILE * kQuads + i;
    tile[i] = quad < count * kQuads ? queries[quad] : uint4{};
  }
  __syncthreads();
  for (int q = threadIdx.x; q < TILE; q += blockDim.x) {
    int size = 0;
    for (int w = 0; w < kQuads; ++w) size += bits(tile[q * kQuads + w]);
    sizes[q] = size;
  }
  const int first = blockIdx.x * blockDim.x * MOLECULES + threadIdx.x;
  uint4 print[MOLECULES][kQuads];
  int own[MOLECULES] = {}, above[MOLECULES] = {}, below[MOLECULES];
#pragma unroll
  for (int m = 0; m < MOLECULES; ++m) {
    const int molecule = min(first + m * static_cast<int>(blockDim.x), n - 1);
    below[m] = 1;
#pragma unroll
    for (int w = 0; w < kQuads; ++w) {
      print[m][w] = library[w * n + molecule];
      own[m] += bits(print[m][w]);
    }
  }
  __syncthreads();
#pragma unroll UNROLL
  for (int q = 0; q < TILE; ++q) {
#pragma unroll
    for (int m = 0; m < MOLECULES; ++m) {
      int both = 0;
#pragma unroll
      for (int w = 0; w < kQuads; ++w) both += common(print[m][w], tile[q * kQuads + w]);
      const int either = own[m] + sizes[q] - both;
      if (both * below[m] > above[m] * either) above[m] = both, below[m] = either;
    }
  }
#pragma unroll
  for (int m = 0; m < MOLECULES; ++m) {
    const int molecule = first + m * blockDim.x;
    if (molecule < n) atomicMax(&best[molecule], (static_cast<unsigned>(above[m]) << 16) / below[m]);
  }
}

// best starts at zero, and ends with similarities in units of 2^-16.
void run_tanimoto(unsigned* best, const uint4* library, const uint4* queries, int n, int count) {
  constexpr int molecules = 1, tile = 32;
  const int threads = 128;
  const dim3 grid((n + threads * molecules - 1) / (threads * molecules), (count + tile - 1) / tile);
  tanimoto<molecules, tile, 1><<<grid, threads>>>(best, library, queries, n, count);
}
