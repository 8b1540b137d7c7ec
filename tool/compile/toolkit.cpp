#include "compile/toolkit.hpp"

#include <fmt/format.h>

#include <optional>

#include "core/diagnostic.hpp"
#include "support/files.hpp"

namespace winnow {
namespace {

std::string environment(const char* name) { return std::getenv(name) ? std::getenv(name) : ""; }

/// NVIDIA's installer, conda, PyPI and Debian each lay a toolkit out in their own way.
std::optional<Toolkit> toolkit_at(const fs::path& root, const fs::path& nvcc) {
  Toolkit toolkit{nvcc, {}, {}};
  for (const char* target : {"", "targets/x86_64-linux", "targets/sbsa-linux"}) {
    const fs::path include = root / target / "include";
    if (!toolkit.includes.empty() || !fs::exists(include / "cuda_runtime_api.h")) continue;
    toolkit.includes = {fs::canonical(include)};
    if (fs::exists(include / "cccl")) toolkit.includes.push_back(fs::canonical(include / "cccl"));
    const std::string header = read_file(include / "cuda_runtime_api.h");
    constexpr std::string_view kMark = "#define CUDART_VERSION";
    const long version = header.find(kMark) == std::string::npos
                             ? 0
                             : std::strtol(header.c_str() + header.find(kMark) + kMark.size(), nullptr, 10);
    toolkit.major = static_cast<int>(version / 1000);
    toolkit.minor = static_cast<int>(version % 1000 / 10);
    for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu"})
      if (const fs::path library = root / target / folder / fmt::format("libnvrtc.so.{}", toolkit.major);
          fs::exists(library))
        toolkit.nvrtc = library;
  }
  if (toolkit.includes.empty()) return std::nullopt;
  if (toolkit.nvrtc.empty()) toolkit.nvrtc = fmt::format("libnvrtc.so.{}", toolkit.major);
  return toolkit;
}

}  // namespace

Toolkit find_toolkit(const std::string& nvcc) {
  if (!nvcc.empty() && find_program(nvcc).empty())
    fail_environment(fmt::format("cannot find the compiler '{}'", nvcc), "give its path, or put it on PATH");
  const fs::path given = nvcc.empty() ? fs::path() : find_program(nvcc);
  // The given one may be a wrapper script that stands outside its toolkit.
  for (const std::string& candidate :
       {nvcc, environment("CUDACXX"), std::string("nvcc"), environment("CUDA_HOME") + "/bin/nvcc",
        std::string("/usr/local/cuda/bin/nvcc"), std::string(WINNOW_BUILD_NVCC)}) {
    const fs::path program = candidate.empty() ? fs::path() : find_program(candidate);
    if (program.empty()) continue;
    if (std::optional<Toolkit> toolkit =
            toolkit_at(fs::canonical(program).parent_path().parent_path(), given.empty() ? program : given))
      return *toolkit;
  }
  fail_environment("cannot find a CUDA Toolkit", "install CUDA 13 with nvcc and NVRTC, and put nvcc on PATH");
}

}  // namespace winnow
