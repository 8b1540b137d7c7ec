// Builds variants as the final build does: by the project's nvcc, from the generated source.
#pragma once

#include "compile/compiler.hpp"
#include "tune/source.hpp"

namespace winnow {

struct NvccVariants {
  Compiler& nvcc;
  Source& source;
  size_t kernel_index;
  const KernelSpec& kernel;  ///< As it is read for `arch`.
  int arch;
  /// Gives the `plain_name` of the kernel that stands in the source when the fixed tunables have the values of `base`.
  /// If this is not set, a renamed copy of that kernel is built in its place.
  std::function<std::string(const Config& base)> name_of_original;
  std::vector<std::string> options;
  size_t jobs = 1;  ///< How many runs of nvcc may go on at once.

  /// Builds those of `configs` that share their fixed values in up to `jobs` runs of nvcc. If a run fails, its batch is
  /// halved until each configuration that nvcc refuses stands alone.
  std::map<Config, Compiled> build(std::span<const Config> configs) const;
};

}  // namespace winnow
