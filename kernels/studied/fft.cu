// Many radix-2 FFTs of 256 points in shared memory, with twiddles computed where they are used or kept in a table.
#include <cuda_runtime.h>

#define THREADS 128
#define BATCH 1
#define PAD 0
#define TABLE 0

constexpr int kStages = 8, kPoints = 1 << kStages;

__device__ int padded(int i) { return i + PAD * (i / 16); }

__device__ float2 twiddle(int k) {
  float2 root;
  sincospif(k * (-2.0f / kPoints), &root.y, &root.x);
  return root;
}

#pragma winnow tune(THREADS = pow2(16, 128), BATCH = pow2(1, 16), PAD = {0, 1}, TABLE = {0, 1})
#pragma winnow where(THREADS * BATCH >= 32 && THREADS * BATCH <= 1024)
#pragma winnow workload(signals = 1 << 15, in = random(signals * kPoints, -1, 1), out = zeros(signals * kPoints))
__global__ void fft(float2* __restrict__ out, const float2* __restrict__ in) {
  __shared__ float2 batch[BATCH][kPoints + PAD * kPoints / 16], roots[TABLE ? kPoints / 2 : 1];
  float2* points = batch[threadIdx.y];
  const int first = (blockIdx.x * BATCH + threadIdx.y) * kPoints;
  if (TABLE)
    for (int k = threadIdx.y * THREADS + threadIdx.x; k < kPoints / 2; k += THREADS * BATCH) roots[k] = twiddle(k);
  for (int i = threadIdx.x; i < kPoints; i += THREADS) points[padded(__brev(i) >> (32 - kStages))] = in[first + i];
  __syncthreads();
#pragma unroll 1
  for (int stage = 0; stage < kStages; ++stage) {
    const int span = 1 << stage;
#pragma unroll
    for (int step = 0; step < kPoints / 2; step += THREADS) {
      const int pair = step + threadIdx.x, j = pair & (span - 1), low = 2 * pair - j, k = j << (kStages - 1 - stage);
      const float2 root = TABLE ? roots[k] : twiddle(k), a = points[padded(low)], b = points[padded(low + span)];
      const float real = fmaf(root.x, b.x, -root.y * b.y), imaginary = fmaf(root.x, b.y, root.y * b.x);
      points[padded(low)] = make_float2(a.x + real, a.y + imaginary);
      points[padded(low + span)] = make_float2(a.x - real, a.y - imaginary);
    }
    __syncthreads();
  }
  for (int i = threadIdx.x; i < kPoints; i += THREADS) out[first + i] = points[padded(i)];
}

// signals is a multiple of 16.
void run_fft(float2* out, const float2* in, int signals) { fft<<<signals / BATCH, dim3(THREADS, BATCH)>>>(out, in); }
