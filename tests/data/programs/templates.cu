// Launchers that are templates, members and lambdas, and launches that macros write.
#include "harness.cuh"

#pragma winnow tune(B = {32, 128}) workload(n = kCount, x = zeros(n))
template <class T, int B>
__global__ void add(T* x, int n) {
  const int i = blockIdx.x * B + threadIdx.x;
  if (i < n) *reinterpret_cast<float*>(x + i) += 1 + i % 5;
}

namespace library {
template <class T, int Threads = 32, class... Unused>
void run(T* x, int n, Unused...) {
  add<T, Threads><<<(n + Threads - 1) / Threads, Threads>>>(x, n);
}

template <class T>
struct Runner {
  template <bool Twice>
  void run(T* x, int n);
};
template <class T>
template <bool Twice>
void Runner<T>::run(T* x, int n) {
  constexpr int threads = 32;
  const auto once = [&] { add<T, threads><<<n / threads, threads>>>(x, n); };
  once();
  if (Twice) once();
}
}  // namespace library

#define B 32
#pragma winnow tune(B = {32, 128}) workload(n = kCount, rows = 1, x = zeros(n))
__global__ void scale(float* x, int n, int by) { x[blockIdx.x * B + threadIdx.x] += by + n % 3; }

// Its parameter has the name of a variable that the geometry needs.
#define LAUNCH(kernel, rows, ...)                                          \
  do {                                                                     \
    kernel<<<grid, B, B * sizeof(float)>>>(rows, /* sizes */ __VA_ARGS__); \
  } while (0)
#define TWICE(launch) launch; launch

void run_macros(float* x, int n, int rows) {
  const dim3 grid(n / B * rows);
  LAUNCH(scale, x, n, 2);
  LAUNCH(scale, x, n, 3);
  TWICE((scale<<<grid, B>>>(x, n, 4)));
}

struct Late {
  float value;
};

int main() {
  float* x = allocate();
  library::run(x, kCount);
  library::run(reinterpret_cast<Late*>(x), kCount, 'a', 2.0);
  library::Runner<float>().run<true>(x, kCount);
  run_macros(x, kCount, 1);
  report(x);
}
