#include "core/guards.hpp"

#include "tests/support.hpp"

using namespace winnow;
using namespace winnow::test;

namespace {

std::string text_of(const std::vector<Assumption>& assumptions) {
  std::string text;
  for (const Assumption& assumption : assumptions) text += to_string(assumption.condition()) + "; ";
  return text;
}

Prober prober_of(const Bindings& tuned, const std::function<Verdict(int64_t)>& verdict) {
  const auto resize = [tuned](const std::string& scalar, int64_t value) {
    Bindings resized = tuned;
    resized[scalar] = value;
    return std::optional(resized);
  };
  return {resize, [verdict](const std::string&, int64_t value) { return verdict(value); }, {"n"}};
}

}  // namespace

TEST_SUITE_BEGIN("guards");

TEST_CASE("a ceiling division in the launch is an assumption, for each side") {
  const KernelSpec kernel = analyze_text(read_file(in_tree("kernels/conv2d.cu"))).kernels.at(0);
  CHECK(text_of(assumptions_of(kernel, {32, 4, 3, 2, 0}, {{"width", 4608}, {"height", 4096}}, 1)) ==
        "height % 8 == 0; width % 96 == 0; ");
}

TEST_CASE("a vector's width and a grid's stride are assumptions, and a sum's tolerance does not lift the first") {
  const KernelSpec kernel = analyze_text(read_file(in_tree("kernels/reduce.cu"))).kernels.at(0);
  const Bindings tuned = {{"n", 1 << 26}};
  const std::vector<Assumption> assumptions = assumptions_of(kernel, {256, 1024, 4, 2}, tuned, 4);
  CHECK(text_of(assumptions) == "n % 4 == 0; n / 4 % 524288 == 0; ");
  const auto loses_the_remainder = [](int64_t n) {
    return static_cast<double>(n % 4) <= 1e-3 * static_cast<double>(n) ? Verdict::same : Verdict::differs;
  };
  CHECK(text_of(lift_assumptions(assumptions, tuned, prober_of(tuned, loses_the_remainder))) == "n % 4 == 0; ");
  CHECK(lift_assumptions(assumptions, tuned, prober_of(tuned, [](int64_t) { return Verdict::same; })).empty());
  CHECK(lift_assumptions(assumptions, tuned, prober_of(tuned, [](int64_t) { return Verdict::unknown; })).size() == 2);
}

TEST_CASE("divisors are found in helpers, masks, loop conditions and branches that a tunable decides") {
  const KernelSpec kernel = analyze_text(R"(
#define A 2
#define B 2
#define C 2
#define WIDE 0
__device__ int tiles(int length) { return length / A; }
#pragma winnow tune(A = {2, 3}, B = {2, 8}, C = {2, 5}, WIDE = {0, 1}) workload(n = 6720, m = 6720, x = zeros(n))
__global__ void k(float* x, int n, int m) {
  for (int t = 0; t * C < m; ++t) x[t] = tiles(n) + (n & ~(B - 1)) + m / 11;
  if (WIDE) x[0] = m / 7;
}
void run(float* x, int n, int m) { k<<<1, 1>>>(x, n, m); })")
                                .kernels.at(0);
  CHECK(text_of(assumptions_of(kernel, {3, 8, 5, 1}, {{"n", 6720}, {"m", 6720}}, 1)) ==
        "n % 3 == 0; m % 5 == 0; m % 7 == 0; n % 8 == 0; ");
}

TEST_CASE("a variant that starts fewer threads, and has no stride, is bounded by the tuned size") {
  const KernelSpec kernel = analyze_text(R"(
#pragma winnow tune(threads = {64, 512}) workload(n = 100, x = zeros(n))
__global__ void k(float* x, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) x[i] = 1; }
void run(float* x, int n) { int threads = 256; k<<<4, threads>>>(x, n); })")
                                .kernels.at(0);
  CHECK(to_string(coverage_bounds(kernel, {64}, {{"n", 100}}).at(0)) == "n <= 100");
  CHECK(coverage_bounds(kernel, {512}, {{"n", 100}}).empty());
}
