// Launches a kernel with three tuned sizes and guards, many times. See dispatch.sh.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#define WIDTH 1
struct alignas(4 * WIDTH) Pack {
  float value[WIDTH];
};

#pragma winnow tune(WIDTH = {1, 4}, threads = {32, 256}) where(n >= threads * WIDTH)
#pragma winnow workload(n = {1 << 18, 1 << 22, 1 << 26}, x = zeros(n), from = random(n))
__global__ void copy(float* x, const float* from, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / WIDTH) reinterpret_cast<Pack*>(x)[i] = reinterpret_cast<const Pack*>(from)[i];
}

__attribute__((noinline)) void run(float* x, int n) {
  const int threads = 32;
  copy<<<(n / WIDTH + threads - 1) / threads, threads>>>(x, x + n, n);
}

static thread_local long allocations = 0;
#ifndef __CUDA_ARCH__
extern "C" void* __libc_malloc(size_t size);
extern "C" void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
#endif

int main(int count, char**) {
  constexpr int kSize = 1 << 18, kLaunches = 500, kRounds = 400;
  void* x = nullptr;
  cudaMalloc(&x, 2 * kSize * sizeof(float));
  run(static_cast<float*>(x), kSize);
  if (count > 1) return 0;
  allocations = 0;
  double least = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    cudaStreamSynchronize(nullptr);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) run(static_cast<float*>(x), kSize);
    least = std::min(least, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%.1f ns a launch, %ld allocations\n", least / kLaunches, allocations);
}
