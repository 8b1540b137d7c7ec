// Everything here changes meaning, or stops compiling, if a copy is renamed or placed wrongly.
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <type_traits>

#include "scoping.cuh"

namespace outer::inner {

enum class Shape { kWide = WIDTH, kOther };
constexpr int kDepth = 1, kUntuned = 3;

#if WIDTH == 4
using Lane = float4;
__device__ float first(Lane lane) { return lane.x; }
#else
using Lane = float;
__device__ float first(Lane lane) { return lane; }
#endif

__device__ int pick(int) { return WIDTH - WIDTH + 1; }
__device__ int pick(double) { return 2; }

struct Counter {
  __device__ explicit Counter(int start) : total(start) {}
  __device__ int next();
  int total, padding[kDepth];
};
__device__ int Counter::next() { return total++; }
__device__ Counter operator+(Counter counter, int more) { return Counter(counter.total + more); }

template <class T>
__device__ int through_lookup(T value) { return pick(value); }
#define FIRST_OF(lane) first(lane)

}  // namespace outer::inner

struct Job {
  float* out;
  int32_t count, step;
};
__device__ unsigned visits;

#pragma winnow tune(WIDTH = {1, 4}, outer::inner::kDepth = {1, 2}, threads = {32, 64})
#pragma winnow workload(job.count = 1 << 22, job.out = zeros(job.count))
extern "C" __global__ void __launch_bounds__(64 * outer::inner::kDepth) scoping(Job job, int threads_too) {
  using namespace outer::inner;
  extern __shared__ Lane lanes[];
  static_assert(std::is_same<decltype(FIRST_OF(lanes[0])), float>::value && sizeof(Lane) == 4 * int(Shape::kWide), "");
  const int i = blockIdx.x * threads_too + threadIdx.x;
  if (i == 0) ++visits;
  if (i < job.count) job.out[i] = through_lookup(1) + 10 * outer::inner::pick(1.0) + 100 * (Counter(job.step) + kUntuned).next() + width_from_header() - WIDTH;
}

// A later overload, which neither the kernel nor a copy of it may see.
namespace outer::inner {
__device__ inline int pick(float) { return 9; }
}  // namespace outer::inner

void run_scoping(float* out, int count) {
  const int threads = 32;
  const Job job{out, count, 4};
  scoping<<<(count + threads - 1) / threads, threads, 4 * WIDTH>>>(job, threads);
}
