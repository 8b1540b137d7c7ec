// Issues the machine code as the scheduler does for one warp: by stall counts and scoreboards.
#pragma once

#include "models/ptx/program.hpp"
#include "models/traffic.hpp"

namespace winnow::model {

/// Of the busiest warp, if it has the SM to itself.
struct WarpTime {
  std::vector<double> phases;  ///< Cycles.
  double round_trips = 0;      ///< To memory beyond L1, one after another.
};

WarpTime time_warp(const Program& program, const Counts& counts, const Traffic& traffic, const Gpu& gpu, int warps);

}  // namespace winnow::model
