// From counts to a time.
#pragma once

#include "models/ptx/program.hpp"
#include "models/traffic.hpp"

namespace winnow::model {

/// How long the launch would take if nothing else held it back.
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

Price price_of(const Program& program, const Counts& counts, const Launch& launch, const Gpu& gpu,
               const Occupancy& occupancy);

}  // namespace winnow::model
