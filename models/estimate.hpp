// The model's one entry point.
#pragma once

#include "models/price.hpp"
#include "models/ptx/program.hpp"

namespace winnow::model {

/// A time with its reasons. If `occupancy.blocks` is 0 the kernel cannot be launched, and the rest is empty.
struct Estimate {
  Occupancy occupancy;
  Counts counts;
  Price price;
};

Estimate estimate(const Program& program, const Launch& launch, const Gpu& gpu);

}  // namespace winnow::model
