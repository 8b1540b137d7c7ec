// Turns the counts of a launch into a time on one GPU, and says which resources limit it.
#pragma once

#include <functional>

#include "models/traffic.hpp"

namespace winnow::model {

/// How long the launch would take if only this resource held it back.
struct Bound {
  std::string_view resource;
  double time_ms = 0;
};

struct Price {
  double time_ms = 0;
  std::vector<Bound> bounds;  ///< The tightest first.
  double waves = 0;
  Traffic traffic;
};

/// How long the busiest warp of the typical block takes, if it has the SM to itself.
struct WarpTime {
  std::vector<double> phases;  ///< Cycles, for each of Counts::phases.
  double round_trips = 0;      ///< How many times, one after another, it waits for memory beyond L1.
};
/// Times that warp. It is given the traffic, since the time depends on where the warp's loads find their data.
using WarpTimer = std::function<WarpTime(const Traffic&)>;

/// Prices a launch as its full waves of resident blocks, a last partial wave, the GPU's emptying, and a wait for the
/// longest block. `occupancy.blocks` must not be 0.
Price price_of(const WarpTimer& timer, const Counts& counts, const Launch& launch, const Gpu& gpu,
               const Occupancy& occupancy);

}  // namespace winnow::model
