// Launches through the runtime's functions, cooperative and in clusters, and geometry that is literal or is passed in.
#include <cooperative_groups.h>

#include "harness.cuh"

void check(cudaError_t result, const char* text) {
  if (result != cudaSuccess) std::printf("%s failed\n", text);
}
#define CHECK(call) check(call, #call)

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
template <int B>
__global__ void add(float* x, int n, int threads) {
  extern __shared__ float stage[];
  stage[threadIdx.x] = 1;
  x[blockIdx.x * threads + threadIdx.x] += stage[threadIdx.x] + n % 3;
}

void packed(float* x, int n) {
  constexpr int b = 32;
  int threads = b;
  void* arguments[] = {&x, &n, (void*)&threads};
  CHECK(cudaLaunchKernel((const void*)add<b>, n / b, b, arguments, 4 * b));
}

cudaError_t configured(float* x, int n) {
  constexpr int b = 32;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(n / b);
  config.blockDim = b;
  config.dynamicSmemBytes = 4 * b;
  cudaLaunchAttribute attributes[1];
  attributes[0].id = cudaLaunchAttributeClusterDimension;
  attributes[0].val.clusterDim.x = 2;
  attributes[0].val.clusterDim.y = attributes[0].val.clusterDim.z = 1;
  config.attrs = attributes;
  config.numAttrs = 1;
  return cudaLaunchKernelEx(&config, add<b>, x, n, b);
}

void through_pointer(float* x, int n) {
  constexpr int b = 32;
  const auto kernel = add<b>;
  CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60'000));
  kernel<<<n / b, b, 60'000>>>(x, n, b);
}

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
__global__ void in_two_steps(float* x, int n) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += stride) x[i] += 1;
  cooperative_groups::this_grid().sync();
  for (int i = first; i < n; i += stride) x[n - 1 - i] *= 2;
}

void cooperative(float* x, int n, int B) {
  void* arguments[] = {&x, &n};
  CHECK(cudaLaunchCooperativeKernel((void*)in_two_steps, 64, B, arguments));
}

__global__ void __launch_bounds__(32) literal(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 3; }

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
__global__ void __cluster_dims__(2, 1, 1) paired(float* x, int n) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1 + n % 3; }

void reassigned(float* x, int n) {
  int B = 32;
  if (n < B) B = n;
  paired<<<n / B, B>>>(x, n);
}

int main() {
  float* x = allocate();
  packed(x, kCount);
  CHECK(configured(x, kCount));
  through_pointer(x, kCount);
  cooperative(x, kCount, 32);
  reassigned(x, kCount);
#pragma winnow tune(B = {32, 128}) default(B = 32) workload(x = zeros(kCount))
#pragma winnow launch(grid = (kCount / B), block = (B), bounds = B)
  literal<<<131072, 32>>>(x);
  report(x);
}
