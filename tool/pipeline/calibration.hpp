// Measures the GPU at hand into a description.
#pragma once

#include "pipeline/workbench.hpp"

namespace winnow {

model::Gpu calibrate(Workbench& bench);

}  // namespace winnow
