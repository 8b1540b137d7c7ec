// Each program here gives every kernel a block of 32 threads, and lets it be tuned to 128, which is faster.
#pragma once
#include <cstdio>
#include <vector>

constexpr int kCount = 1 << 22;

template <class T = float>
T* allocate(int count = kCount) {
  void* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  return static_cast<T*>(data);
}

inline void report(const float* data) {
  std::vector<float> values(kCount);
  cudaMemcpy(values.data(), data, kCount * sizeof(float), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (int i = 0; i < kCount; ++i) sum += values[i] * (i % 7);
  std::printf("sum %.10g, %s\n", sum, cudaGetErrorString(cudaGetLastError()));
}
