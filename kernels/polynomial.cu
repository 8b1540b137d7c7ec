// Evaluates a long polynomial in double precision at a few points: too few, for most shapes, to fill the GPU.
#include <cuda_runtime.h>

#pragma winnow tune(POINTS = pow2(1, 8), SPLIT = pow2(1, 32), threads = pow2(32, 1024))
#pragma winnow workload(count = 8192, degree = 16384, coefficients = random(degree), x = random(count, 0.999, 1))
#pragma winnow workload(y = zeros(count))
#pragma winnow check(rtol = 1e-10)
template <int POINTS, int SPLIT>
__global__ void polynomial(double* __restrict__ y, const double* __restrict__ x,
                           const double* __restrict__ coefficients, int degree) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, first = thread / SPLIT * POINTS, part = thread % SPLIT;
  double power[POINTS], sum[POINTS] = {};
  for (int p = 0; p < POINTS; ++p) {
    power[p] = x[first + p];
    for (int width = 1; width < SPLIT; width *= 2) power[p] *= power[p];
  }
#pragma unroll 4
  for (int k = degree - SPLIT + part; k >= 0; k -= SPLIT)
    for (int p = 0; p < POINTS; ++p) sum[p] = fma(sum[p], power[p], coefficients[k]);
  for (int p = 0; p < POINTS; ++p) {
    double factor = x[first + p];
    for (int width = 1; width < SPLIT; width *= 2, factor *= factor)
      sum[p] += factor * __shfl_down_sync(0xffffffff, sum[p], width, SPLIT);
    if (part == 0) y[first + p] = sum[p];
  }
}

// count is a multiple of 8192, and degree of 32.
void run_polynomial(double* y, const double* x, const double* coefficients, int count, int degree) {
  constexpr int points = 1, split = 1;
  const int threads = 256;
  polynomial<points, split><<<count / points * split / threads, threads>>>(y, x, coefficients, degree);
}
