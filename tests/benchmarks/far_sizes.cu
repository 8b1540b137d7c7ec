// Launches three of the example's kernels from a sixteenth to sixteen times their tuned volumes, and prints a digest of
// each result. See verification.sh. It needs 9 GB on the GPU.
#include <cuda_runtime.h>

#include <cstdio>
#include <initializer_list>

void run_transpose(float* out, const float* in, int n, cudaStream_t stream);
void run_reduce(float* total, const float* in, int n);
namespace heat {
void step(float* out, const float* in, int n);
}

constexpr size_t kFloats = size_t{1028} * 1028 * 1028;
__device__ unsigned long long digest;

__global__ void fill(float* data) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < kFloats; i += size_t{gridDim.x} * blockDim.x)
    data[i] = static_cast<float>(static_cast<unsigned>(i * 0x9E3779B97F4A7C15ULL >> 40)) / (1 << 24);
}

__global__ void add_digest(const float* data) {
  unsigned long long sum = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < kFloats; i += size_t{gridDim.x} * blockDim.x)
    sum += __float_as_uint(data[i]) * (2 * i + 1);
  atomicAdd(&digest, sum);
}

/// Prints the digest of the output, and clears it.
void finish(const char* kernel, int n, float* out) {
  unsigned long long value = 0;
  cudaMemcpyToSymbol(digest, &value, sizeof value);
  add_digest<<<1024, 256>>>(out);
  cudaMemcpyFromSymbol(&value, digest, sizeof value);
  std::printf("%s %d: %016llx\n", kernel, n, value);
  cudaMemset(out, 0, kFloats * sizeof(float));
}

int main() {
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, kFloats * sizeof(float));
  cudaMalloc(&out, kFloats * sizeof(float));
  cudaMemset(out, 0, kFloats * sizeof(float));
  fill<<<1024, 256>>>(in);
  for (const int n : {2048, 3001, 8192, 20000, 32768}) {
    run_transpose(out, in, n, nullptr);
    finish("transpose", n, out);
  }
  for (const int n : {128, 256, 384, 640, 1024}) {
    heat::step(out, in, n);
    finish("stencil3d", n, out);
  }
  // Its check clause allows a relative error of 1e-3.
  for (const int n : {1 << 22, 10'000'004, 1 << 26, 300'000'000, 1 << 30}) {
    float total = 0;
    cudaMemset(out, 0, sizeof total);
    run_reduce(out, in, n);
    cudaMemcpy(&total, out, sizeof total, cudaMemcpyDeviceToHost);
    std::printf("reduce %d: %.4g\n", n, total);
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
