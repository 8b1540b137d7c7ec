#include "models/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace winnow::model {
namespace {

/// The share of a working set that a cache keeps when it is used at random.
double kept(double capacity, double working_set) { return working_set <= capacity ? 1 : capacity / working_set; }

/// The share that it keeps of one that is swept in order: past its capacity, lines go just before their next use.
double kept_in_sweep(double capacity, double working_set) { return std::clamp(2 - working_set / capacity, 0.0, 1.0); }

double sum(const BySharing& bytes) { return std::accumulate(bytes.begin(), bytes.end(), 0.0); }

/// The distinct bytes that a block touches of a region. What it both reads and writes is taken to be the same.
double touched_bytes(const RegionTraffic& region) {
  return std::max(sum(region.read_bytes), sum(region.written_bytes));
}

/// The chance that a line is still there after `between` bytes of others. Exact LRU would be a step at the capacity;
/// sets of a few ways, and distances that are only known to a factor of two, spread it over that factor on either side.
double kept_after(double capacity, double between) {
  const double ratio = between / capacity;
  return 1 / (1 + ratio * ratio * ratio * ratio);
}

Service no_worse_than(const Service& service, const Service& limit) {
  return {std::min(service.missed, limit.missed), std::min(service.from_dram, limit.from_dram)};
}

/// For each axis, the share of what a block has in common with the previous one along it that is still in L2.
std::array<double, 3> surviving_shares(const Counts& counts, const Launch& launch, double l2_bytes, double running) {
  std::array<double, 3> shares{};
  double distance = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    double new_bytes = 0;
    for (const RegionTraffic& region : counts.regions)
      for (size_t sharing = 0; sharing < region.read_bytes.size(); ++sharing)
        if ((sharing & ((1U << axis) - 1)) == 0)
          new_bytes += std::max(region.read_bytes[sharing], region.written_bytes[sharing]);
    // Blocks that run at the same time share it whatever the capacity.
    const double together = std::max(0.0, 1 - distance / running);
    shares[axis] = together + (1 - together) * kept_in_sweep(l2_bytes, distance * new_bytes);
    distance *= static_cast<double>(launch.grid[axis]);
  }
  return shares;
}

/// The bytes that a block must fetch itself, if it gets the `surviving` share of what it has in common with the
/// previous block along each axis. The first block along an axis has no previous one.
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

/// The part of L1 that is set aside for shared memory. It comes in a few sizes.
double carved_out(const Gpu& gpu, const Occupancy& occupancy) {
  const double needed =
      std::max(gpu.least_shared_bytes, occupancy.blocks * static_cast<double>(occupancy.shared_bytes_per_block));
  for (const double kibibytes : {0, 8, 16, 32, 64, 100, 132, 164, 196, 228})
    if (1024 * kibibytes >= needed) return std::min(1024 * kibibytes, gpu.shared_bytes_per_sm);
  return needed;
}

/// Follows the typical block's requests through L1 and L2.
class Caches {
 public:
  Caches(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy, double resident)
      : counts_(counts),
        launch_(launch),
        gpu_(gpu),
        resident_(resident),
        running_(std::min(launch.blocks(), resident * gpu.sm_count)),
        blocks_(typical_blocks(counts, &BlockClass::data)),
        l1_bytes_(gpu.l1_bytes - carved_out(gpu, occupancy)),
        l2_bytes_(gpu.l2_bytes / gpu.l2_partitions),
        surviving_(surviving_shares(counts, launch, l2_bytes_, running_)),
        traffic_{.l2_write_sectors = counts.store_sectors, .l2_write_requests = counts.store_lines} {}

  Traffic run() {
    for (const RegionTraffic& region : counts_.regions)
      all_bytes_ += std::min(region.size, blocks_ * touched_bytes(region));
    double footprint = 0, touched = 0, private_bytes = 0;
    for (const RegionTraffic& region : counts_.regions) {
      const double own = std::max(from_dram(region, region.read_bytes), from_dram(region, region.written_bytes));
      footprint += std::min(region.size, blocks_ * own);
      private_bytes += own;
      touched += touched_bytes(region);
    }
    // Launches are timed back to back, so one whose data fits in L2 finds it there.
    cold_ = 1 - kept_in_sweep(l2_bytes_, footprint);
    for (const RegionTraffic& region : counts_.regions) {
      add_first_touches(region);
      if (region.atomic_turns > 0) add_contention(region);
    }
    const double own_share = touched > 0 ? std::min(1.0, private_bytes / touched) : 1, runs_each = runs_per_request();
    for (const RegionTraffic& region : counts_.regions) traffic_.at_worst.push_back(service_of_table(region));
    for (size_t distance = 0; distance < counts_.reuse.size(); ++distance) add_reuse(distance, own_share, runs_each);
    add_local_memory();
    add_constants();
    for (const auto& [lines, sectors] : counts_.rewrites)
      traffic_.joined_sectors += sectors * kept_after(gpu_.joined_store_lines, lines);
    return traffic_;
  }

 private:
  /// How many of a block's `bytes` in the region move to or from DRAM, if L2 starts empty. Where the grid asks for more
  /// than the region has, the excess is data that is asked for again, and L2 keeps a part of it.
  double from_dram(const RegionTraffic& region, const BySharing& bytes, double padding = 0) const {
    const double demand = unshared(bytes, launch_, surviving_) + padding;
    const double size_per_block = region.size / blocks_;
    if (demand <= size_per_block || size_per_block == 0) return demand;
    // What neighbours in the grid have not left in L2 comes from as far back as the region is long. The rest was last
    // asked for by a block whose window overlaps this one's, and all regions move on in proportion meanwhile.
    const double far = demand - std::max(size_per_block, unshared(bytes, launch_, {1, 1, 1}) + padding);
    const double between =
        region.window > 0 ? std::min(region.size, all_bytes_ * region.window / region.size) : region.size;
    return size_per_block + far * (1 - kept(l2_bytes_, region.size)) +
           (demand - size_per_block - far) * (1 - kept(l2_bytes_, between));
  }

  /// The share of first loads that miss L1, when `blocks` blocks run on one SM one after another. If they read more
  /// than the region has, later blocks find some of their data there.
  double missed_in_turn(const RegionTraffic& region, double blocks) const {
    const double demand = region.first_sectors * kSectorBytes * blocks;
    if (demand <= region.size || region.size == 0) return 1;
    return 1 - (1 - region.size / demand) * kept(l1_bytes_, region.size);
  }

  /// The same share for blocks that are resident together. The grid's blocks are taken to fall into groups that read
  /// the same data, and each group that is present on the SM misses once.
  double missed_together(const RegionTraffic& region) const {
    const double bytes = sum(region.read_bytes);
    if (bytes == 0 || resident_ <= 1) return 1;
    const double groups = std::max(1.0, launch_.blocks() * unshared(region.read_bytes, launch_, {1, 1, 1}) / bytes);
    return groups * (1 - std::pow(1 - 1 / groups, resident_)) / resident_;
  }

  void add_first_touches(const RegionTraffic& region) {
    const double on_sm = std::max(1.0, launch_.blocks() / gpu_.sm_count);
    const double missed = std::min(missed_in_turn(region, on_sm), missed_together(region));
    const double read = cold_ * from_dram(region, region.read_bytes, region.padding_bytes);
    traffic_.l2_read_sectors += missed * region.first_sectors;
    traffic_.l2_read_requests += missed * region.first_lines;
    traffic_.dram_read_bytes += read;
    const double written = cold_ * from_dram(region, region.written_bytes);
    traffic_.dram_write_bytes += written;
    const double uncached =
        std::min(1.0, (read + written) / std::max(1.0, sum(region.read_bytes) + sum(region.written_bytes)));
    traffic_.dram_runs += uncached * region.runs;
    traffic_.dram_continued_runs += uncached * region.continued_runs;
    // Blocks that run together wait together, whichever of them asks first.
    const double awaited = missed_in_turn(region, std::max(1.0, on_sm / resident_));
    traffic_.first_loads.push_back(
        {awaited, std::min(1.0, read / std::max(1.0, kSectorBytes * missed * region.first_sectors))});
  }

  void add_contention(const RegionTraffic& region) {
    const double span = std::clamp<double>(blocks_ * unshared(region.written_bytes, launch_, {1, 1, 1}), kSectorBytes,
                                           std::max<double>(kSectorBytes, region.size));
    const double by_slice = gpu_.same_address_atomic_ns / std::max(1.0, span / gpu_.l2_interleave_bytes);
    const double by_sector = region.float_atomics ? gpu_.same_address_float_atomic_ns * kSectorBytes / span : 0;
    traffic_.contended_ns = std::max(traffic_.contended_ns, region.atomic_turns * std::max(by_slice, by_sector));
  }

  /// Where a block finds data that it comes back to, after touching `bytes` of other data. `own_share` is the part of
  /// those bytes that it shares with no other block.
  Service service_after(double bytes, double own_share) const {
    return {1 - kept_after(l1_bytes_, bytes * resident_), 1 - kept_after(l2_bytes_, bytes * own_share * running_)};
  }

  /// How many stretches of addresses a request to DRAM starts, judging by the block's first loads.
  double runs_per_request() const {
    double runs = 0, requests = 0;
    for (const RegionTraffic& region : counts_.regions) {
      runs += region.first_lines > 0 ? region.runs : 0;
      requests += region.first_lines;
    }
    return runs < requests ? runs / requests : 1;
  }

  /// The loads of all blocks keep a small region in the caches, however seldom one block comes back to a line of it.
  /// Between two uses of a line lie the region itself, and what the other regions move on meanwhile.
  Service service_of_table(const RegionTraffic& table) const {
    const double loaded = kLineBytes * (table.first_lines + std::reduce(table.again.begin(), table.again.end()));
    if (table.size == 0 || loaded == 0) return {1, 1};
    double between = table.size;
    for (const RegionTraffic& other : counts_.regions)
      if (&other != &table) between += std::min(other.size, touched_bytes(other) * table.size / loaded);
    return {1 - kept_in_sweep(l1_bytes_, between), 1 - kept_in_sweep(l2_bytes_, between)};
  }

  /// The mean over the regions that are loaded again at that distance, of which none is served worse than as a table.
  Service with_tables(const Service& service, size_t distance) const {
    double lines = 0, missed = 0, from_dram = 0;
    for (size_t i = 0; i < counts_.regions.size(); ++i) {
      const std::vector<double>& again = counts_.regions[i].again;
      if (distance >= again.size()) continue;
      const Service own = no_worse_than(service, traffic_.at_worst[i]);
      lines += again[distance];
      missed += again[distance] * own.missed;
      from_dram += again[distance] * own.from_dram;
    }
    return lines > 0 ? Service{missed / lines, from_dram / lines} : service;
  }

  void add_reuse(size_t distance, double own_share, double runs_each) {
    const Reuse& reuse = counts_.reuse[distance];
    Service alone = service_after(reuse.lines * kLineBytes, own_share);
    alone.missed *= reuse.apart;
    alone.from_dram *= cold_;
    traffic_.reuse.push_back(alone);
    const Service service = with_tables(alone, distance);
    traffic_.l2_read_sectors += service.missed * reuse.sectors;
    traffic_.l2_read_requests += service.missed * reuse.requests;
    const double fetched_again = service.missed * service.from_dram * own_share;
    // A partner that L2 has dropped was fetched in vain, and brings the other sector of its pair again.
    const double dropped = reuse.apart * service.from_dram * own_share * reuse.partners;
    traffic_.dram_read_bytes += (fetched_again * reuse.sectors + 2 * dropped) * kSectorBytes;
    traffic_.dram_runs += fetched_again * reuse.requests * runs_each + dropped;
    // DRAM takes only whole sectors. One that leaves L2 before its last part is stored must be read, and written again.
    const double unfinished = reuse.apart * alone.from_dram * reuse.patches;
    traffic_.dram_read_bytes += unfinished * kSectorBytes;
    traffic_.dram_write_bytes += unfinished * kSectorBytes;
    traffic_.dram_runs += 2 * unfinished;
  }

  // Each scheduler has a cache of its own, in which the warps of a block read constants nearly in step. The kernel's
  // parameters take a line too. Where a sweep does not fit, other blocks push a line out between any two loads from it.
  void add_constants() {
    if ((counts_.constant_lines + 1) * kConstantLineBytes > gpu_.constant_bytes)
      traffic_.constant_misses = counts_.constant_loads * std::min<double>(launch_.warps(), kSchedulers);
  }

  // L1 writes local memory through to L2, as it does global memory.
  void add_local_memory() {
    traffic_.local = service_after(static_cast<double>(launch_.threads()) * launch_.local_bytes, 1);
    const double read = traffic_.local.missed * counts_.local_loads, written = counts_.local_stores;
    traffic_.l2_read_requests += read;
    traffic_.l2_read_sectors += read * kLineBytes / kSectorBytes;
    traffic_.l2_write_requests += written;
    traffic_.l2_write_sectors += written * kLineBytes / kSectorBytes;
    traffic_.dram_read_bytes += traffic_.local.from_dram * read * kLineBytes;
    traffic_.dram_write_bytes += traffic_.local.from_dram * written * kLineBytes;
  }

  const Counts& counts_;
  const Launch& launch_;
  const Gpu& gpu_;
  double resident_;  ///< The blocks on one SM at a time.
  double running_;   ///< The blocks on the whole GPU at a time.
  double blocks_;    ///< How many typical blocks move the data of the whole grid.
  double l1_bytes_, l2_bytes_;
  std::array<double, 3> surviving_;
  double all_bytes_ = 0;  ///< That the grid touches, at most.
  double cold_ = 1;       ///< The share of the launch's data that is not in L2 when it starts.
  Traffic traffic_;
};

}  // namespace

Service Traffic::service_of(const AccessProfile& access) const {
  if (access.space == Space::local) return local;
  const Service& early = first_loads[access.region];
  const Service again = no_worse_than(reuse[std::min(access.reuse, reuse.size() - 1)], at_worst[access.region]);
  const double first = access.first * early.missed, later = (1 - access.first) * again.missed;
  const double missed = first + later;
  return {.missed = missed, .from_dram = missed > 0 ? (first * early.from_dram + later * again.from_dram) / missed : 0};
}

// The inverse of `kept_after`.
double capacity_keeping(double kept, double between) { return between * std::pow(kept / (1 - kept), 0.25); }

Traffic traffic_of(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy,
                   double resident) {
  return Caches(counts, launch, gpu, occupancy, resident).run();
}

}  // namespace winnow::model
