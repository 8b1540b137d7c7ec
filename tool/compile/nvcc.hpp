// Builds device code with the user's own nvcc and flags.
#pragma once

#include "compile/compiled.hpp"
#include "compile/nvcc_command.hpp"

namespace winnow {

/// The cubin and PTX of `source` that a GPU of `arch` would run. `symbol` is left empty.
Compiled compile_with_nvcc(const NvccCommand& command, const Toolkit& toolkit, const fs::path& source, int arch,
                           double deadline_seconds);

}  // namespace winnow
