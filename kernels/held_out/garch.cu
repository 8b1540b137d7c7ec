// Fits GARCH(1, 1) volatility models in double precision: the log-likelihood of each asset's daily returns under each
// of several candidate parameters. The variance is a recurrence over the days.
#include <cuda_runtime.h>

constexpr int kCandidates = 16;

#pragma winnow tune(MODELS = {1, 2, 4}, UNROLL = {1, 2, 4}, block.x = pow2(16, 128), block.y = {1, 2, 4})
#pragma winnow where(block.x * block.y >= 32)
#pragma winnow workload(assets = 3072, days = 756, returns = random(days * assets, -0.03, 0.03))
#pragma winnow workload(variances = random(assets, 0.0002, 0.0004), alphas = random(kCandidates * assets, 0.02, 0.12))
#pragma winnow workload(betas = random(kCandidates * assets, 0.7, 0.87), likelihoods = zeros(kCandidates * assets))
template <int MODELS, int UNROLL>
__global__ void garch(double* __restrict__ likelihoods, const double* __restrict__ returns,
                      const double* __restrict__ variances, const double* __restrict__ alphas,
                      const double* __restrict__ betas, int assets, int days) {
  const int asset = blockIdx.x * blockDim.x + threadIdx.x, first = (blockIdx.y * blockDim.y + threadIdx.y) * MODELS;
  if (asset >= assets) return;
  double alpha[MODELS], beta[MODELS], omega[MODELS], variance[MODELS], loss[MODELS] = {};
  for (int m = 0; m < MODELS; ++m) {
    alpha[m] = alphas[(first + m) * assets + asset], beta[m] = betas[(first + m) * assets + asset];
    variance[m] = variances[asset];
    omega[m] = variance[m] * (1 - alpha[m] - beta[m]);
  }
#pragma unroll UNROLL
  for (int day = 0; day < days; ++day) {
    const double change = returns[day * assets + asset], square = change * change;
#pragma unroll
    for (int m = 0; m < MODELS; ++m) {
      loss[m] += log(variance[m]) + square / variance[m];
      variance[m] = fma(beta[m], variance[m], fma(alpha[m], square, omega[m]));
    }
  }
  for (int m = 0; m < MODELS; ++m) likelihoods[(first + m) * assets + asset] = -0.5 * loss[m];
}

void run_garch(double* likelihoods, const double* returns, const double* variances, const double* alphas,
               const double* betas, int assets, int days) {
  constexpr int models = 1;
  const dim3 block(64, 2), grid((assets + block.x - 1) / block.x, kCandidates / (block.y * models));
  garch<models, 1><<<grid, block>>>(likelihoods, returns, variances, alphas, betas, assets, days);
}
