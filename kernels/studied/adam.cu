// One step of the Adam optimiser on a small layer. It takes a few microseconds.
#include <cuda_runtime.h>

#define ITEMS 1
#define ADJACENT 0

#pragma winnow tune(ITEMS = pow2(1, 32), ADJACENT = {0, 1}, threads = {32, 64, 96, 128, 192, 256, 512, 1024})
#pragma winnow workload(n = 200000, rate = 0.001f, weights = random(n), gradients = random(n, -1, 1))
#pragma winnow workload(means = random(n, -1, 1), squares = random(n))
__global__ void adam(float* __restrict__ weights, float* __restrict__ means, float* __restrict__ squares,
                     const float* __restrict__ gradients, float rate, int n) {
#pragma unroll
  for (int k = 0; k < ITEMS; ++k) {
    const int i = blockIdx.x * blockDim.x * ITEMS + (ADJACENT ? threadIdx.x * ITEMS + k : k * blockDim.x + threadIdx.x);
    if (i >= n) continue;
    const float gradient = gradients[i];
    const float mean = means[i] = fmaf(0.1f, gradient - means[i], means[i]);
    const float square = squares[i] = fmaf(0.001f, fmaf(gradient, gradient, -squares[i]), squares[i]);
    weights[i] = fmaf(-rate, mean / (sqrtf(square) + 1e-8f), weights[i]);
  }
}

void run_adam(float* weights, float* means, float* squares, const float* gradients, float rate, int n) {
  const int threads = 256;
  adam<<<(n - 1) / (threads * ITEMS) + 1, threads>>>(weights, means, squares, gradients, rate, n);
}
