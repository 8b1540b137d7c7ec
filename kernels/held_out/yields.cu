// The yield to maturity and the duration of bonds by Newton's method in double, in as many steps as each bond needs.
#include <cuda_runtime.h>

constexpr int kMostSteps = 40;

#pragma winnow tune(UNROLL = pow2(1, 8), threads = pow2(32, 512), each = {1, 2, 4, 16})
#pragma winnow workload(n = 1500000, prices = random(n, 70, 115), coupons = random(n, 0.25, 4))
#pragma winnow workload(payments = random(n, 1, 61), rates = zeros(n), durations = zeros(n))
template <int UNROLL>
__global__ void yields(double* __restrict__ rates, double* __restrict__ durations, const double* __restrict__ prices,
                       const double* __restrict__ coupons, const int* __restrict__ payments, int n) {
#pragma unroll 1
  for (int bond = blockIdx.x * blockDim.x + threadIdx.x; bond < n; bond += gridDim.x * blockDim.x) {
    const double price = prices[bond], coupon = coupons[bond];
    const int count = payments[bond];
    // The value is a convex, rising polynomial in the discount factor of half a year.
    double discount = price / (price + coupon), slope = 0;
#pragma unroll 1
    for (int step = 0; step < kMostSteps; ++step) {
      double value = 100 + coupon;
      slope = 0;
#pragma unroll UNROLL
      for (int i = 1; i < count; ++i) slope = fma(slope, discount, value), value = fma(value, discount, coupon);
      slope = fma(slope, discount, value);
      const double change = fma(value, discount, -price) / slope;
      discount -= change;
      if (fabs(change) < 1e-12) break;
    }
    rates[bond] = 2 / discount - 2;
    durations[bond] = slope * discount / (2 * price);
  }
}

void run_yields(double* rates, double* durations, const double* prices, const double* coupons, const int* payments,
                int n) {
  const int threads = 256, each = 1;
  yields<1><<<(n - 1) / (threads * each) + 1, threads>>>(rates, durations, prices, coupons, payments, n);
}
