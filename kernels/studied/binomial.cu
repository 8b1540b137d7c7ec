// Prices American puts on a binomial tree in double precision, with a group of threads for each option.
#include <cuda_runtime.h>

constexpr int kSteps = 127;

#pragma winnow tune(LANES = pow2(4, 128), OPTIONS = {1, 2, 4, 8}, UNROLL = {1, 2, 4})
#pragma winnow where(LANES* OPTIONS >= 32)
#pragma winnow workload(n = 1 << 14, growth = 1.0003, prices = zeros(n))
#pragma winnow workload(spots = random(n, 80, 120), strikes = random(n, 80, 120), moves = random(n, 0.01, 0.05))
template <int LANES, int OPTIONS, int UNROLL>
__global__ void __launch_bounds__(LANES* OPTIONS)
    binomial(double* __restrict__ prices, const double* __restrict__ spots, const double* __restrict__ strikes,
             const double* __restrict__ moves, double growth) {
  __shared__ double values[OPTIONS][2][kSteps + 1], exercise[OPTIONS][2 * kSteps + 1];
  const int slot = threadIdx.x / LANES, lane = threadIdx.x % LANES, option = blockIdx.x * OPTIONS + slot;
  const auto meet = [] {
    if (LANES > 32)
      __syncthreads();
    else
      __syncwarp();
  };
  const double spot = spots[option], strike = strikes[option], move = moves[option];
  const double up = exp(move), down = 1 / up, chance = __dsub_rn(growth, down) / __dsub_rn(up, down);
  const double rise = chance / growth, fall = (1 - chance) / growth;
#pragma unroll 1
  for (int k = lane; k <= 2 * kSteps; k += LANES) {
    const double payoff = fmax(fma(-spot, exp(__dmul_rn(k - kSteps, move)), strike), 0.0);
    exercise[slot][k] = payoff;
    if (k % 2 == 0) values[slot][kSteps % 2][k / 2] = payoff;
  }
  meet();
#pragma unroll 1
  for (int step = kSteps - 1; step >= 0; --step) {
    const double* later = values[slot][(step + 1) % 2];
#pragma unroll UNROLL
    for (int node = lane; node <= step; node += LANES) {
      const double held = fma(rise, later[node + 1], __dmul_rn(fall, later[node]));
      values[slot][step % 2][node] = fmax(held, exercise[slot][kSteps - step + 2 * node]);
    }
    meet();
  }
  if (lane == 0) prices[option] = values[slot][0][0];
}

// n is a multiple of 8. In each step, money grows by the factor growth, and a price by exp(move) or exp(-move).
void run_binomial(double* prices, const double* spots, const double* strikes, const double* moves, int n,
                  double growth) {
  constexpr int lanes = 128, options = 1;
  binomial<lanes, options, 1><<<n / options, lanes * options>>>(prices, spots, strikes, moves, growth);
}
