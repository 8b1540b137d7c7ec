// With owner.cu, user.cu and helper.cu: one program whose kernels, launches and device functions lie apart.
#pragma once
#include "harness.cuh"

#define B 32
inline int threads_elsewhere() { return B; }

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
template <class T>
__global__ void in_header(T* x, int n) { x[blockIdx.x * B + threadIdx.x] += 1 + n % 3; }
inline void run_in_header(float* x, int n) { in_header<<<n / B, B>>>(x, n); }

__global__ void apart(float* x, int n);
void run_owner(float* x, int n);
