// Builds device code with the user's own nvcc and flags.
#pragma once

#include "compile/compiled.hpp"
#include "compile/nvcc_command.hpp"

namespace winnow {

/// The cubin and PTX of `source` that a GPU of `arch` would run. `symbol` is left empty.
/// Relocatable code is linked with that of `linked`, for the kernels that have `kernel` in their names.
Compiled compile_with_nvcc(const NvccCommand& command, const Toolkit& toolkit, const fs::path& source,
                           const std::string& kernel, const std::vector<std::string>& linked, int arch,
                           double deadline_seconds);

}  // namespace winnow
