// The alignment that a kernel's code assumes of its pointer arguments, on any path.
#pragma once

#include "models/ptx/program.hpp"

namespace winnow::model {

/// In bytes: the widest access that may go through the pointer at `offset` of parameter number `parameter`.
int assumed_alignment(const Program& program, size_t parameter, size_t offset);

}  // namespace winnow::model
