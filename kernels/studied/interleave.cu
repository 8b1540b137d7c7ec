// Packs planes into records of six floats, directly or through shared memory: stores that fill parts of sectors.
#include <cuda_runtime.h>

#define THREADS 128
#define RECORDS 1
#define STAGED 0
#define BY_PLANE 0

constexpr int kFields = 6;

#pragma winnow tune(THREADS = pow2(32, 1024), RECORDS = pow2(1, 8), STAGED = {0, 1}, BY_PLANE = {0, 1})
#pragma winnow where(!STAGED || THREADS * RECORDS <= 1024)
#pragma winnow workload(n = 1 << 22, planes = random(n * kFields), records = zeros(n * kFields))
__global__ void interleave(float* __restrict__ records, const float* __restrict__ planes, int n) {
  constexpr int kTile = THREADS * RECORDS;
  __shared__ float staged[STAGED ? kTile * kFields : 1];
  float* own = records + blockIdx.x * kTile * kFields;
#pragma unroll
  for (int step = 0; step < RECORDS * kFields; ++step) {
    const int field = BY_PLANE ? step / RECORDS : step % kFields;
    const int record = (BY_PLANE ? step % RECORDS : step / kFields) * THREADS + threadIdx.x;
    (STAGED ? staged : own)[record * kFields + field] = planes[field * n + blockIdx.x * kTile + record];
  }
  if (!STAGED) return;
  __syncthreads();
#pragma unroll
  for (int step = 0; step < RECORDS * kFields; ++step)
    own[step * THREADS + threadIdx.x] = staged[step * THREADS + threadIdx.x];
}

// n is a multiple of 8192.
void run_interleave(float* records, const float* planes, int n) {
  interleave<<<n / (THREADS * RECORDS), THREADS>>>(records, planes, n);
}
