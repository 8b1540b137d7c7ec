// What gets past each cache, given what a block touches and how many blocks run at once.
#pragma once

#include "models/counts.hpp"
#include "models/gpu.hpp"
#include "models/launch.hpp"
#include "models/occupancy.hpp"

namespace winnow::model {

/// For one typical block.
struct Traffic {
  double spill_instructions = 0;
  double l2_read_sectors = 0, l2_read_requests = 0;
  double l2_write_sectors = 0, l2_write_requests = 0;
  double dram_read_bytes = 0, dram_write_bytes = 0;
  double hottest_atomic_turns = 0;  ///< On one sector.
  double l1_miss_share = 0;         ///< Of the loads that a block makes for the first time.
};

/// `resident` is the number of blocks on one SM.
Traffic traffic_of(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy,
                   double resident);

}  // namespace winnow::model
