// A CUDA runtime that runs nothing and prints each launch, unless FAKE_QUIET is set. Its GPU is FAKE_DEVICE of
// FAKE_ARCH, by default an H100.
#include <cuda_runtime_api.h>
#include <cxxabi.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared = 0;
  void* stream = nullptr;
};
thread_local Configuration pending;

std::map<const void*, std::string>& kernels() {
  static std::map<const void*, std::string> registered;
  return registered;
}

const char* setting(const char* name, const char* otherwise) {
  return std::getenv(name) ? std::getenv(name) : otherwise;
}
int number(const char* name, const char* otherwise) {
  return static_cast<int>(std::strtol(setting(name, otherwise), nullptr, 10));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that nvcc's host code calls.
extern "C" {

void** __cudaRegisterFatBinary(void* /*binary*/) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
char __cudaInitModule(void** /*handle*/) { return 1; }
void __cudaRegisterVar() {}

void __cudaRegisterFunction(void** /*handle*/, const char* function, char* /*device*/, const char* name) {
  char* plain = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  kernels()[function] = plain ? plain : name;
  std::free(plain);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  pending = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  *grid = pending.grid;
  *block = pending.block;
  *shared = pending.shared;
  *stream = pending.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  *kernel = function;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  static const bool quiet = std::getenv("FAKE_QUIET") != nullptr;
  if (quiet) return cudaSuccess;
  const std::string& name = kernels().at(kernel);
  std::printf("%s %ux%u %ux%u shared %zu stream %zu", name.find("_winnow_") == std::string::npos ? "original" : "copy",
              grid.x, grid.y, block.x, block.y, shared, reinterpret_cast<size_t>(stream));
  if (std::getenv("FAKE_ARGUMENT"))
    std::printf(" argument %d", *static_cast<int*>(arguments[number("FAKE_ARGUMENT", "")]));
  std::putchar('\n');
  return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int /*device*/) {
  std::snprintf(prop->name, sizeof prop->name, "%s", setting("FAKE_DEVICE", "NVIDIA H100 80GB HBM3"));
  prop->major = number("FAKE_ARCH", "90") / 10;
  prop->minor = number("FAKE_ARCH", "90") % 10;
  prop->multiProcessorCount = 132;
  prop->sharedMemPerBlockOptin = 227 << 10;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* /*func*/) {
  attr->maxThreadsPerBlock = 1024;
  attr->ptxVersion = number("FAKE_CODE_ARCH", setting("FAKE_ARCH", "90"));
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* /*func*/, cudaFuncAttribute /*attr*/, int /*value*/) {
  return cudaSuccess;
}
}
