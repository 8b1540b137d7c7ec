#include "models/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace winnow::model {
namespace {

constexpr double kSector = 32, kLine = 128;

double sum(const BySharing& bytes) { return std::accumulate(bytes.begin(), bytes.end(), 0.0); }

/// The share of a working set that a cache keeps when it is used at random.
double kept(double capacity, double working_set) { return working_set <= capacity ? 1 : capacity / working_set; }

/// The share that it keeps of one that is swept in order: past its capacity, lines go just before their next use.
double kept_in_sweep(double capacity, double working_set) { return std::clamp(2 - working_set / capacity, 0.0, 1.0); }

void add_l1_misses(const Counts& counts, const Launch& launch, const Gpu& gpu, double l1_bytes, double resident,
                   Traffic& traffic) {
  const double blocks_per_sm = std::max(1.0, launch.blocks() / gpu.sm_count);
  double wanted = 0;
  for (const RegionTraffic& region : counts.regions) {
    // Blocks that follow each other on an SM find a buffer in L1 as far as it fits.
    const double demand = region.first_sectors * kSector * blocks_per_sm;
    const double missed =
        demand <= region.size || region.size == 0 ? 1 : 1 - (1 - region.size / demand) * kept(l1_bytes, region.size);
    wanted += region.first_sectors;
    traffic.l2_read_sectors += missed * region.first_sectors;
    traffic.l2_read_requests += missed * region.first_lines;
  }
  traffic.l1_miss_share = wanted > 0 ? traffic.l2_read_sectors / wanted : 1;
  for (const Reuse& reuse : counts.reuse) {
    const double missed = 1 - kept(l1_bytes, reuse.lines * kLine * resident);
    traffic.l2_read_sectors += missed * reuse.sectors;
    traffic.l2_read_requests += missed * reuse.requests;
  }
}

// ptxas reports spills as bytes of code. They are taken to run as often as the average instruction.
void add_local_memory(const Counts& counts, const Launch& launch, double l1_bytes, double resident, Traffic& traffic) {
  const double executions = counts.issued / std::max(1.0, counts.static_issued);
  const double stores = executions * launch.spill_store_bytes / 4, loads = executions * launch.spill_load_bytes / 4;
  traffic.spill_instructions = stores + loads;
  const double missed = 1 - kept(l1_bytes, resident * static_cast<double>(launch.threads()) * launch.local_bytes);
  const double read = missed * (loads + counts.local_wavefronts / 2), written = stores + counts.local_wavefronts / 2;
  traffic.l2_read_requests += read;
  traffic.l2_read_sectors += read * kLine / kSector;
  traffic.l2_write_requests += written;
  traffic.l2_write_sectors += written * kLine / kSector;
}

/// For each axis, the share of what a block has in common with the previous one along it that is still in L2.
std::array<double, 3> surviving_shares(const Counts& counts, const Launch& launch, double l2_bytes, double running) {
  std::array<double, 3> shares{};
  double distance = 1, own_bytes = 0;
  // Long blocks drift apart, and what the whole GPU moves in the meantime pushes out what they share.
  for (const RegionTraffic& region : counts.regions)
    own_bytes += std::max(region.read_bytes[0], region.written_bytes[0]);
  const double drifted = (getenv("DR") ? atof(getenv("DR")) : 0.125) * running * own_bytes;
  const double in_step = drifted > 0 ? 1 - std::exp(-l2_bytes / drifted) : 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    double new_bytes = 0;
    for (const RegionTraffic& region : counts.regions)
      for (size_t sharing = 0; sharing < region.read_bytes.size(); ++sharing)
        if ((sharing & ((1U << axis) - 1)) == 0)
          new_bytes += std::max(region.read_bytes[sharing], region.written_bytes[sharing]);
    // Blocks that run at the same time share it whatever the capacity.
    const double together = std::max(0.0, 1 - distance / running);
    shares[axis] = (together + (1 - together) * kept_in_sweep(l2_bytes, distance * new_bytes)) * in_step;
    distance *= static_cast<double>(launch.grid[axis]);
  }
  return shares;
}

double unshared(const BySharing& bytes, const Launch& launch, const std::array<double, 3>& surviving) {
  double total = 0;
  for (size_t sharing = 0; sharing < bytes.size(); ++sharing) {
    double missed = bytes[sharing];
    for (size_t axis = 0; axis < 3; ++axis)
      if (sharing >> axis & 1) missed *= 1 - surviving[axis] * (1 - 1 / static_cast<double>(launch.grid[axis]));
    total += missed;
  }
  return total;
}

void add_dram(const Counts& counts, const Launch& launch, const Gpu& gpu, double resident, Traffic& traffic) {
  // From sm_80 on, the largest GPUs have an L2 of two halves, and data that SMs on both sides read is held in both.
  const double l2_bytes = gpu.l2_bytes / 2;
  const double blocks = typical_blocks(counts, &BlockClass::data);
  const std::array<double, 3> surviving = surviving_shares(counts, launch, l2_bytes, resident * gpu.sm_count);
  const auto beyond_size = [&](const RegionTraffic& region, double demand) {
    const double size = region.size / blocks;
    return demand <= size || size == 0 ? demand : size + (demand - size) * (1 - kept(l2_bytes, region.size));
  };
  double footprint = 0;
  for (const RegionTraffic& region : counts.regions) {
    const double read = beyond_size(region, unshared(region.read_bytes, launch, surviving) + region.padding_bytes);
    const double written = beyond_size(region, unshared(region.written_bytes, launch, surviving));
    traffic.dram_read_bytes += read;
    traffic.dram_write_bytes += written;
    footprint += std::min(region.size, blocks * std::max(read, written));
    const double sectors = std::clamp(blocks * unshared(region.written_bytes, launch, {1, 1, 1}), kSector,
                                      std::max(kSector, region.size)) /
                           kSector;
    if (sum(region.written_bytes) > 0)
      traffic.hottest_atomic_turns = std::max(traffic.hottest_atomic_turns, region.atomic_turns / sectors);
  }
  // Launches are timed back to back, so one whose data fits in L2 finds it there.
  const double cold = 1 - kept_in_sweep(l2_bytes, footprint);
  traffic.dram_read_bytes *= cold;
  traffic.dram_write_bytes *= cold;
}

}  // namespace

Traffic traffic_of(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy,
                   double resident) {
  const double l1_bytes = gpu.l1_bytes - occupancy.blocks * static_cast<double>(occupancy.shared_bytes_per_block);
  Traffic traffic{.l2_write_sectors = counts.store_sectors, .l2_write_requests = counts.store_lines};
  add_l1_misses(counts, launch, gpu, l1_bytes, resident, traffic);
  add_local_memory(counts, launch, l1_bytes, resident, traffic);
  add_dram(counts, launch, gpu, resident, traffic);
  return traffic;
}

}  // namespace winnow::model
