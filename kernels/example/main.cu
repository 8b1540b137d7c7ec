// Runs the five kernels, at the sizes that they are tuned for and at awkward ones, and times them.
//
//   example              prints the times
//   example save FILE    also writes the times and outputs to FILE
//   example check FILE   compares them with those in FILE, and fails if an output differs
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

void run_transpose(float* out, const float* in, int n, cudaStream_t stream);
void run_sgemm(float* c, const float* a, const float* b, int n);
void run_reduce(float* total, const float* in, int n);
void run_conv2d(float* out, const float* in, const float* filter, int width, int height);
namespace heat {
void step(float* out, const float* in, int n);
}

namespace {

constexpr size_t kInputFloats = (size_t{1} << 26) + 64;
/// Floats after each output, which are compared too, so that a stray write shows.
constexpr size_t kMargin = 1 << 16;
constexpr int kRuns = 21;

struct Case {
  const char* name;
  size_t outputs;
  std::function<void(float* out, const float* in)> run;
};

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

/// Keeps the GPU busy while the host queues a launch, so that the host's pace is not timed.
__global__ void linger() {
  for (const long long start = clock64(); clock64() - start < 400'000;) {
  }
}

float median_ms(const Case& one, float* out, const float* in) {
  cudaEvent_t start = nullptr, stop = nullptr;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&stop));
  std::vector<float> times(kRuns);
  for (float& time : times) {
    linger<<<1, 1>>>();
    require(cudaEventRecord(start));
    one.run(out, in);
    require(cudaEventRecord(stop));
    require(cudaEventSynchronize(stop));
    require(cudaEventElapsedTime(&time, start, stop));
  }
  std::sort(times.begin(), times.end());
  return times[kRuns / 2];
}

/// The outputs, and last the time.
std::vector<float> run(const Case& one, float* out, const float* in) {
  std::vector<float> result(one.outputs + kMargin);
  require(cudaMemset(out, 0, result.size() * sizeof(float)));
  one.run(out, in);
  require(cudaGetLastError());
  require(cudaMemcpy(result.data(), out, result.size() * sizeof(float), cudaMemcpyDeviceToHost));
  result.push_back(median_ms(one, out, in));
  return result;
}

std::vector<Case> cases() {
  const auto convolve = [](int width, int height) {
    return [=](float* out, const float* in) {
      // Pinned, so that the launcher's copy of it takes a steady time.
      static float* filter = nullptr;
      if (filter == nullptr) require(cudaMallocHost(&filter, 81 * sizeof(float)));
      for (int i = 0; i < 81; ++i) filter[i] = 1.0f / static_cast<float>(i + 1);
      run_conv2d(out, in, filter, width, height);
    };
  };
  return {
      {"transpose", 8192 * 8192, [](float* out, const float* in) { run_transpose(out, in, 8192, nullptr); }},
      {"sgemm", 2048 * 2048, [](float* out, const float* in) { run_sgemm(out, in, in + 2048 * 2048, 2048); }},
      {"stencil3d", 388 * 388 * 388, [](float* out, const float* in) { heat::step(out, in, 384); }},
      {"reduce", 1, [](float* out, const float* in) { run_reduce(out, in, 1 << 26); }},
      {"conv2d", 4608 * 4096, convolve(4608, 4096)},
      {"transpose, n = 1001", 1001 * 1001, [](float* out, const float* in) { run_transpose(out, in, 1001, nullptr); }},
      {"sgemm, n = 192", 192 * 192, [](float* out, const float* in) { run_sgemm(out, in, in + 192 * 192, 192); }},
      {"stencil3d, n = 48", 52 * 52 * 52, [](float* out, const float* in) { heat::step(out, in, 48); }},
      {"reduce, n = 7", 1, [](float* out, const float* in) { run_reduce(out, in, 7); }},
      {"reduce, n = 2^26 - 1", 1, [](float* out, const float* in) { run_reduce(out, in, (1 << 26) - 1); }},
      {"reduce, one float on", 1, [](float* out, const float* in) { run_reduce(out, in + 1, 1 << 26); }},
      {"conv2d, 720 x 128", 720 * 128, convolve(720, 128)},
  };
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 3 ? argv[1] : "";
  if (argc != 1 && mode != "save" && mode != "check") {
    std::fputs("usage: example [save FILE | check FILE]\n", stderr);
    return 2;
  }
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("There is no GPU here, so the example is built but not run.");
    return 0;
  }
  std::vector<float> input(kInputFloats);
  unsigned state = 1;
  for (float& value : input) value = static_cast<float>((state = state * 1664525 + 1013904223) >> 8) / (1 << 24);
  float *in = nullptr, *out = nullptr;
  require(cudaMalloc(&in, kInputFloats * sizeof(float)));
  require(cudaMalloc(&out, (kInputFloats + kMargin) * sizeof(float)));
  require(cudaMemcpy(in, input.data(), kInputFloats * sizeof(float), cudaMemcpyHostToDevice));

  std::fstream file;
  if (!mode.empty()) file.open(argv[2], std::ios::binary | (mode == "save" ? std::ios::out : std::ios::in));
  bool all_same = true;
  for (const Case& one : cases()) {
    std::vector<float> result = run(one, out, in), saved(result.size());
    const auto bytes = static_cast<std::streamsize>(result.size() * sizeof(float));
    if (mode == "save") file.write(reinterpret_cast<const char*>(result.data()), bytes);
    if (mode == "check") file.read(reinterpret_cast<char*>(saved.data()), bytes);
    if (!mode.empty() && !file) {
      std::fprintf(stderr, "cannot %s %s\n", mode == "save" ? "write" : "read", argv[2]);
      return 1;
    }
    std::printf("%-22s %8.4f ms", one.name, result.back());
    // Only the sum has a check clause that lets it round otherwise.
    const float tolerance = one.outputs == 1 ? 1e-4f : 0;
    const auto close = [=](float got, float wanted) {
      return std::fabs(got - wanted) <= tolerance * std::fabs(wanted);
    };
    const bool same = mode != "check" || std::equal(result.begin(), result.end() - 1, saved.begin(), close);
    if (mode == "check")
      std::printf("  untuned %8.4f ms  %5.2fx  %s", saved.back(), saved.back() / result.back(),
                  same ? "same output" : "OUTPUT DIFFERS");
    std::putchar('\n');
    all_same = all_same && same;
  }
  return all_same ? 0 : 1;
}
