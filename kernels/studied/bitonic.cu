// Sorts each segment of 1,024 keys in shared memory, in 55 steps with a barrier after each.
#include <cuda_runtime.h>

#define THREADS 512
#define SEGMENTS 1
#define PAD 0
#define UNROLL 1

constexpr int kKeys = 1024;

__device__ int padded(int i) { return i + PAD * (i / 32); }

#pragma winnow tune(THREADS = pow2(32, 512), SEGMENTS = pow2(1, 8), PAD = {0, 1}, UNROLL = {1, 4, 16})
#pragma winnow where(THREADS * SEGMENTS <= 1024 && THREADS * UNROLL <= kKeys / 2)
#pragma winnow workload(n = 1 << 22, in = random(n, 0, 1000000), out = zeros(n))
__global__ void bitonic(int* __restrict__ out, const int* __restrict__ in) {
  constexpr int kUnroll = UNROLL;
  __shared__ int segments[SEGMENTS][kKeys + PAD * kKeys / 32];
  int* keys = segments[threadIdx.y];
  const int first = (blockIdx.x * SEGMENTS + threadIdx.y) * kKeys;
  for (int i = threadIdx.x; i < kKeys; i += THREADS) keys[padded(i)] = in[first + i];
  __syncthreads();
  for (int run = 2; run <= kKeys; run *= 2)
    for (int distance = run / 2; distance > 0; distance /= 2) {
#pragma unroll kUnroll
      for (int step = 0; step < kKeys / 2; step += THREADS) {
        const int pair = step + threadIdx.x, low = 2 * pair - (pair & (distance - 1));
        const int left = keys[padded(low)], right = keys[padded(low + distance)];
        keys[padded(low)] = (low & run) == 0 ? min(left, right) : max(left, right);
        keys[padded(low + distance)] = (low & run) == 0 ? max(left, right) : min(left, right);
      }
      __syncthreads();
    }
  for (int i = threadIdx.x; i < kKeys; i += THREADS) out[first + i] = keys[padded(i)];
}

// n is a multiple of 8192.
void run_bitonic(int* out, const int* in, int n) {
  bitonic<<<n / (kKeys * SEGMENTS), dim3(THREADS, SEGMENTS)>>>(out, in);
}
