// A space in which four variants go wrong, each in its own way, and each would be the fastest if that went unseen.
#include <cuda_runtime.h>

#define MODE 0

#pragma winnow tune(MODE = range(0, 5))
#pragma winnow workload(n = 1 << 20, in = random(n, 1, 2), out = zeros(n))
__global__ void faults(float* out, const volatile float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = in[i];
  for (int again = 0; again < (MODE == 0 ? 64 : MODE == 1 ? 16 : 0); ++again) value = fmaxf(value, in[i]);
  out[i] = value;
  if (MODE == 2 && i == 12345) out[n + 3] = value;
  if (MODE == 3 && i == 12345)
    while (in[i] > 0) {
    }
  if (MODE == 4 && i == 12345) out[i] = value + 0.01f;
  if (MODE == 5 && i == 12345) out[i + (1 << 28)] = value;
}

void run_faults(float* out, const float* in, int n) { faults<<<n / 256, 256>>>(out, in, n); }
