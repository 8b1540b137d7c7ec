// Chooses which blocks and warps of a launch to walk, and counts what they do.
#pragma once

#include "models/counts.hpp"
#include "models/gpu.hpp"
#include "models/launch.hpp"
#include "models/ptx/program.hpp"

namespace winnow::model {

Counts take_census(const Program& program, const Launch& launch);

}  // namespace winnow::model
