#include "shared.cuh"

extern __device__ float step_of(int i);
extern __device__ float offset;

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
__global__ void apart(float* x, int n) { x[blockIdx.x * B + threadIdx.x] += 2 + n % 3; }

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
static __global__ void linked(float* x, int n) {
  const int i = blockIdx.x * B + threadIdx.x;
  if (i < n) x[i] += step_of(i) + offset;
}

void run_owner(float* x, int n) {
  run_in_header(x, n);
  linked<<<n / B, B>>>(x, n);
}
