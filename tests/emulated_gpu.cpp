// A CUDA runtime and driver in one, which run kernels on the CPU with the witness. So a whole program gives its real
// results, plain or tuned, on any machine. What it lacks of the driver comes from tests/fake_driver.cpp.
//
// It runs PTX, so a program must embed that uncompressed. Its memory is the host's, and pointers in memory are not
// followed. A launch takes time for each block and for each step of a warp, and a little less with read-only loads.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>

#include "compile/symbols.hpp"
#include "tests/fake_driver.hpp"
#include "verify/witness/machine.hpp"

using namespace winnow;

struct CUfunc_st {
  CUmod_st* module = nullptr;
  std::string name;
  std::optional<witness::Code> code;
};

struct CUmod_st {
  std::string ptx;
  std::map<std::string, std::string> variables;  ///< By plain name.
  std::map<std::string, CUfunc_st> kernels;
};

namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared = 0;
  void* stream = nullptr;
};
thread_local Configuration pending;
thread_local bool has_context = false;

struct State {
  std::recursive_mutex mutex;
  std::map<CUdeviceptr, size_t> allocations;
  std::map<const void*, CUfunction> kernels;
  std::map<const void*, std::string*> variables;
  std::vector<std::unique_ptr<CUmod_st>> modules;
  void* capturing = nullptr;
};

State& state() {
  static auto* const all = new State;
  return *all;
}

char* host(CUdeviceptr address) { return reinterpret_cast<char*>(address); }  // NOLINT(performance-no-int-to-ptr)

std::optional<std::pair<CUdeviceptr, size_t>> allocation_of(CUdeviceptr address) {
  const std::scoped_lock lock(state().mutex);
  for (const auto& [start, size] : state().allocations)
    if (address - start < size) return std::pair(start, size);
  return std::nullopt;
}

/// Takes the last PTX in `image`. A cubin with line numbers has it too, with a NUL after each line.
CUmodule load(std::string_view image) {
  CUmod_st& module = *state().modules.emplace_back(std::make_unique<CUmod_st>());
  const size_t start = image.rfind(".version ");
  if (start == std::string_view::npos) return &module;
  const bool is_cubin = image.starts_with("\177ELF");
  module.ptx =
      image.substr(start, (is_cubin ? image.rfind(std::string_view("\0}\0", 3)) + 2 : image.find('\0', start)) - start);
  std::ranges::replace(module.ptx, '\0', '\n');
  for (const model::VariableText& variable : model::read_ptx(module.ptx).variables)
    if (variable.space == model::Space::global || variable.space == model::Space::constant)
      (module.variables[plain_name(std::string(variable.name))] = variable.initial).resize(variable.size);
  return &module;
}

void copy_back(const witness::Region& region, char* memory) {
  for (const auto& [page, cells] : region.pages)
    for (uint64_t cell = 0; region.written && cell < witness::Region::kPageCells; ++cell) {
      const uint64_t offset = (page * witness::Region::kPageCells + cell) * region.cell_bytes;
      if (cells[cell].written_at != 0) std::memcpy(memory + offset, &cells[cell].bits, region.cell_bytes);
    }
}

CUresult run(CUfunc_st& kernel, Invocation launch, void** arguments) {
  const std::scoped_lock lock(state().mutex);
  if (!kernel.code) kernel.code = witness::read_code(kernel.module->ptx, kernel.name, plain_name);
  Workload workload;
  std::vector<char*> memory;
  const auto buffer_for = [&](char* start, size_t size, const std::string& variable) -> size_t {
    if (const auto known = std::ranges::find(memory, start); known != memory.end()) return known - memory.begin();
    workload.buffers.push_back({.name = std::to_string(memory.size()),
                                .count = size,
                                .contents = Contents(std::string(start, size)),
                                .variable = variable});
    memory.push_back(start);
    return memory.size() - 1;
  };
  for (auto& [name, bytes] : kernel.module->variables) buffer_for(bytes.data(), bytes.size(), name);
  for (size_t i = 0; i < kernel.code->parameters; ++i) {
    Image& image = launch.parameters.emplace_back();
    image.bytes.assign(static_cast<const char*>(arguments[i]), kernel.code->variables[i].size);
    for (CUdeviceptr offset = 0, word = 0; offset + sizeof word <= image.bytes.size(); offset += sizeof word) {
      std::memcpy(&word, &image.bytes[offset], sizeof word);
      if (const auto found = allocation_of(word))
        image.pointers.push_back({offset, buffer_for(host(found->first), found->second, ""), word - found->first});
    }
  }
  witness::Hints hints;
  const auto done = witness::run_launch({&*kernel.code, launch}, workload,
                                        {.all_known = true, .work_limit = INT64_MAX / 2}, hints, 1);
  if (done->stop) return CUDA_ERROR_ILLEGAL_ADDRESS;
  for (size_t i = 0; i < memory.size(); ++i) copy_back(done->memory.regions()[i], memory[i]);
  const auto blocks = static_cast<float>(launch.grid[0] * launch.grid[1] * launch.grid[2]);
  const bool has_read_only_loads = kernel.module->ptx.find(".nc.") != std::string::npos;
  fake::now_ms += (1e-2F * blocks + 1e-5F * static_cast<float>(done->work)) * (has_read_only_loads ? 0.9F : 1);
  return CUDA_SUCCESS;
}

}  // namespace

int fake::driver_version() { return 13000; }

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses,
// readability-inconsistent-declaration-parameter-name)
#define DRIVER(name, parameters, ...) \
  CUresult name parameters {          \
    __VA_ARGS__;                      \
    return CUDA_SUCCESS;              \
  }
#define RUNTIME(name, parameters, ...) \
  cudaError_t name parameters {        \
    has_context = true;                \
    __VA_ARGS__;                       \
    return cudaSuccess;                \
  }

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  // A cubin ends with its table of sections, or with that of its segments.
  uint64_t tables[2] = {};
  if (bytes[0] == '\177') std::memcpy(tables, bytes + 32, sizeof tables);
  *module = load(bytes[0] == '\177' ? std::string_view(bytes, std::max(tables[0], tables[1])) : bytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const std::scoped_lock lock(state().mutex);
  *function = &module->kernels.try_emplace(name, CUfunc_st{module, name}).first->second;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  auto* const module = reinterpret_cast<CUmodule>(library);
  if (module->ptx.find(std::string(name) + "(") == std::string::npos) return CUDA_ERROR_NOT_FOUND;
  return cuModuleGetFunction(reinterpret_cast<CUfunction*>(kernel), module, name);
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  const auto found = module->variables.find(plain_name(name));
  if (found == module->variables.end()) return CUDA_ERROR_NOT_FOUND;
  *address = reinterpret_cast<CUdeviceptr>(found->second.data());
  *size = found->second.size();
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  return cuModuleGetGlobal(address, size, reinterpret_cast<CUmodule>(library), name);
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  const auto found = allocation_of(address);
  std::tie(*start, *size) = found.value_or(std::pair<CUdeviceptr, size_t>());
  return found ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream /*stream*/, void** arguments,
                        void** /*extra*/) {
  if (function->module->ptx.empty() && fake::run_support(function->name, arguments)) return CUDA_SUCCESS;
  return run(*function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared}, arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream, arguments,
                        extra);
}

void** __cudaRegisterFatBinary(void* wrapper) {
  // The wrapper has the address of the binary, whose header has its size.
  const char* const binary = static_cast<const char**>(wrapper)[1];
  uint64_t size = 0;
  std::memcpy(&size, binary + 8, sizeof size);
  return reinterpret_cast<void**>(load({binary, size + 16}));
}

void __cudaRegisterFunction(void** module, const char* function, char* /*device*/, const char* name) {
  cuModuleGetFunction(&state().kernels[function], reinterpret_cast<CUmodule>(module), name);
}

void __cudaRegisterVar(void** module, char* variable, char* /*device*/, const char* name) {
  state().variables[variable] = &reinterpret_cast<CUmodule>(module)->variables[plain_name(name)];
}

void __cudaRegisterFatBinaryEnd(void** /*module*/) {}
void __cudaUnregisterFatBinary(void** /*module*/) {}
char __cudaInitModule(void** /*module*/) { return 1; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  pending = {grid, block, shared, stream};
  return 0;
}

// clang-format off
DRIVER(cuCtxGetDevice, (CUdevice* device), *device = 0; if (!has_context) return CUDA_ERROR_INVALID_CONTEXT)
DRIVER(cuKernelGetFunction, (CUfunction* function, CUkernel kernel), *function = reinterpret_cast<CUfunction>(kernel))
DRIVER(cuKernelGetLibrary, (CUlibrary* library, CUkernel kernel), *library = reinterpret_cast<CUlibrary>(reinterpret_cast<CUfunction>(kernel)->module))
DRIVER(cuStreamSynchronize, (CUstream))
DRIVER(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode*))
DRIVER(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus* status), *status = static_cast<CUstreamCaptureStatus>(stream != nullptr && stream == state().capturing))
DRIVER(cuPointerGetAttributes, (unsigned, CUpointer_attribute*, void** answers, CUdeviceptr address),
       cuMemGetAddressRange(static_cast<CUdeviceptr*>(answers[0]), static_cast<size_t*>(answers[1]), address))
DRIVER(cuMemMap, (CUdeviceptr address, size_t size, size_t, CUmemGenericAllocationHandle, unsigned long long),
       mprotect(host(address), size, PROT_READ | PROT_WRITE); state().allocations[address] = size)
DRIVER(cuMemUnmap, (CUdeviceptr address, size_t), state().allocations.erase(address))

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) { std::tie(*grid, *block, *shared, *stream) = std::tie(pending.grid, pending.block, pending.shared, pending.stream); return cudaSuccess; }
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) { *kernel = reinterpret_cast<cudaKernel_t>(state().kernels.at(function)); return cudaSuccess; }
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) { return cudaGetKernel(kernel, function); }
RUNTIME(__cudaLaunchKernel, (cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream),
        if (cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments, nullptr) != CUDA_SUCCESS) std::abort())
// CUDA 12 launches through this one.
cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  return __cudaLaunchKernel(reinterpret_cast<cudaKernel_t>(state().kernels.at(function)), grid, block, arguments, shared, stream);
}
RUNTIME(cudaMalloc, (void** memory, size_t size), const std::scoped_lock lock(state().mutex);
        *memory = mmap(nullptr, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); state().allocations[reinterpret_cast<CUdeviceptr>(*memory)] = size)
RUNTIME(cudaMemcpy, (void* to, const void* from, size_t size, cudaMemcpyKind), std::memcpy(to, from, size))
RUNTIME(cudaMemcpyToSymbol, (const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind), std::memcpy(state().variables.at(symbol)->data() + offset, from, size))
RUNTIME(cudaStreamCreate, (cudaStream_t* stream), *stream = reinterpret_cast<cudaStream_t>(&state()))
RUNTIME(cudaStreamBeginCapture, (cudaStream_t stream, cudaStreamCaptureMode), state().capturing = stream)
RUNTIME(cudaStreamIsCapturing, (cudaStream_t stream, cudaStreamCaptureStatus* status), *status = static_cast<cudaStreamCaptureStatus>(stream != nullptr && stream == state().capturing))
// clang-format on
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses,
// readability-inconsistent-declaration-parameter-name)
