// Applies the Laplacian of a spectral element solver to hexahedra of 8x8x8 nodes, one axis at a time, in doubles.
#include <cuda_runtime.h>

#define DEPTH 2
#define PAD 0
#define UNROLL 8

constexpr int kN = 8, kNodes = kN * kN * kN, kUnroll = UNROLL;

#pragma winnow tune(DEPTH = pow2(1, 8), PAD = {0, 1}, UNROLL = {1, 2, 8}, share = pow2(1, 8))
#pragma winnow workload(elements = 6144, derivative = random(kN * kN, -1, 1), in = random(elements * kNodes, -1, 1))
#pragma winnow workload(metric = random(elements * 6 * kNodes), out = zeros(elements * kNodes))
__global__ void __launch_bounds__(kN * kN * DEPTH)
    spectral_element(double* __restrict__ out, const double* __restrict__ in, const double* __restrict__ metric,
                     const double* __restrict__ derivative, int elements) {
  __shared__ double d[kN][kN + PAD], u[kN][kN][kN + PAD], flux[3][kN][kN][kN + PAD];
  const int i = threadIdx.x, j = threadIdx.y, column = j * kN + i;
  if (threadIdx.z == 0) d[j][i] = derivative[column];
  for (int element = blockIdx.x; element < elements; element += gridDim.x) {
#pragma unroll
    for (int layer = 0; layer < kN; layer += DEPTH) {
      const int k = layer + threadIdx.z;
      u[k][j][i] = in[element * kNodes + k * kN * kN + column];
    }
    __syncthreads();
#pragma unroll 1
    for (int k = threadIdx.z; k < kN; k += DEPTH) {
      const double* g = metric + element * 6 * kNodes + k * kN * kN + column;
      const double rr = g[0], rs = g[kNodes], rt = g[2 * kNodes];
      const double ss = g[3 * kNodes], st = g[4 * kNodes], tt = g[5 * kNodes];
      double r = 0, s = 0, t = 0;
#pragma unroll kUnroll
      for (int m = 0; m < kN; ++m) {
        r = fma(d[i][m], u[k][j][m], r);
        s = fma(d[j][m], u[k][m][i], s);
        t = fma(d[k][m], u[m][j][i], t);
      }
      flux[0][k][j][i] = fma(rr, r, fma(rs, s, rt * t));
      flux[1][k][j][i] = fma(rs, r, fma(ss, s, st * t));
      flux[2][k][j][i] = fma(rt, r, fma(st, s, tt * t));
    }
    __syncthreads();
#pragma unroll 1
    for (int k = threadIdx.z; k < kN; k += DEPTH) {
      double r = 0, s = 0, t = 0;
#pragma unroll kUnroll
      for (int m = 0; m < kN; ++m) {
        r = fma(d[m][i], flux[0][k][j][m], r);
        s = fma(d[m][j], flux[1][k][m][i], s);
        t = fma(d[m][k], flux[2][m][j][i], t);
      }
      out[element * kNodes + k * kN * kN + column] = r + s + t;
    }
  }
}

void run_spectral_element(double* out, const double* in, const double* metric, const double* derivative, int elements) {
  const int share = 1;  // Elements for each block.
  spectral_element<<<(elements + share - 1) / share, dim3(kN, kN, DEPTH)>>>(out, in, metric, derivative, elements);
}
