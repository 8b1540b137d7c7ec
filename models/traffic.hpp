// What gets past each cache, given what a block touches and how many blocks run at once.
#pragma once

#include "models/counts.hpp"
#include "models/gpu.hpp"
#include "models/launch.hpp"
#include "models/occupancy.hpp"

namespace winnow::model {

// The same on every architecture since sm_70.
inline constexpr double kSchedulers = 4;  ///< Of an SM. Each has a quarter of every pipe.
inline constexpr double kWavefrontBytes = 128;

/// Where a load has to wait for its data.
struct Service {
  double missed = 0;     ///< The share that L1 does not have yet.
  double from_dram = 0;  ///< Of that, the share that L2 does not have yet.
};

/// What one typical block asks of L2 and DRAM.
struct Traffic {
  double l2_read_sectors = 0, l2_read_requests = 0;
  double l2_write_sectors = 0, l2_write_requests = 0;
  double joined_sectors = 0;  ///< Of those written, the ones that join another part of their sector on the way to L2.
  double constant_misses = 0;
  double dram_read_bytes = 0, dram_write_bytes = 0;
  double dram_runs = 0, dram_continued_runs = 0;  ///< As in RegionTraffic.
  double contended_ns = 0;                        ///< How long its atomics occupy the busiest part of L2.

  std::vector<Service> first_loads;  ///< For each region.
  std::vector<Service> reuse;        ///< For each of Counts::reuse.
  std::vector<Service> at_worst;     ///< For each of Counts::regions: of the loads that come back to it.
  Service local;

  /// Where the loads of one access find their data, on average over its first loads and its repeated ones.
  Service service_of(const AccessProfile& access) const;
};

/// The capacity of a cache that, as the model has it, still holds the share `kept` of its lines after `between` others.
double capacity_keeping(double kept, double between);

/// Works out which of the counted requests miss L1 and L2. `resident` is the number of blocks that share one SM.
Traffic traffic_of(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy,
                   double resident);

}  // namespace winnow::model
