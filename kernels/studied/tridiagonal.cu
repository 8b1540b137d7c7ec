// The Thomas algorithm in double on interleaved systems, whose forward sweep is kept in global or local memory.
#include <cuda_runtime.h>

constexpr int kLength = 64;

#pragma winnow tune(EACH = {1, 2}, UNROLL = pow2(1, 8), LOCAL = {0, 1}, threads = pow2(32, 512))
#pragma winnow workload(systems = 1 << 16, cells = systems * kLength, diagonal = random(cells, 3, 4))
#pragma winnow workload(lower = random(cells, -1, 0), upper = random(cells, -1, 0), right = random(cells))
#pragma winnow workload(x = zeros(cells), scratch = zeros(cells))
#pragma winnow check(ignore = {scratch})
template <int EACH, int UNROLL, int LOCAL>
__global__ void tridiagonal(double* __restrict__ x, double* __restrict__ scratch, const double* __restrict__ lower,
                            const double* __restrict__ diagonal, const double* __restrict__ upper,
                            const double* __restrict__ right, int systems) {
  const int first = blockIdx.x * blockDim.x * EACH + threadIdx.x;
  double factors[LOCAL ? kLength : 1][EACH], factor[EACH] = {}, value[EACH] = {};
#pragma unroll UNROLL
  for (int row = 0; row < kLength; ++row) {
#pragma unroll
    for (int s = 0; s < EACH; ++s) {
      const int i = row * systems + first + s * blockDim.x;
      const double below = lower[i], inverse = 1.0 / fma(-below, factor[s], diagonal[i]);
      factor[s] = upper[i] * inverse;
      x[i] = value[s] = fma(-below, value[s], right[i]) * inverse;
      if (LOCAL)
        factors[row][s] = factor[s];
      else
        scratch[i] = factor[s];
    }
  }
#pragma unroll UNROLL
  for (int row = kLength - 2; row >= 0; --row) {
#pragma unroll
    for (int s = 0; s < EACH; ++s) {
      const int i = row * systems + first + s * blockDim.x;
      x[i] = value[s] = fma(-(LOCAL ? factors[row][s] : scratch[i]), value[s], x[i]);
    }
  }
}

// systems is a multiple of 1,024.
void run_tridiagonal(double* x, double* scratch, const double* lower, const double* diagonal, const double* upper,
                     const double* right, int systems) {
  constexpr int each = 1;
  const int threads = 128;
  tridiagonal<each, 1, 0><<<systems / (threads * each), threads>>>(x, scratch, lower, diagonal, upper, right, systems);
}
