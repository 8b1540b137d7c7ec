// What the walk counts, and the price is made from. The walk looks closely at one thread block, the "typical" one.
// Unless a field says otherwise, it is a count for that block.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/pipe.hpp"
#include "models/ptx/syntax.hpp"

namespace winnow::model {

// The same on every architecture since sm_70.
inline constexpr int kSectorBytes = 32, kLineBytes = 128, kConstantLineBytes = 64;

/// How often one warp, or several together, went through each part of the PTX.
struct Visits {
  std::vector<double> blocks;  ///< How often each basic block ran.
  std::vector<double> loops;   ///< How often each was entered.
};

/// Means over the requests of one PTX access.
struct AccessProfile {
  Space space = Space::generic;
  double activity = 0;  ///< Requests for each visit of its basic block.
  double wavefronts = 0, lines = 0, sectors = 0;
  double turns = 1;   ///< For an atomic: the most lanes that have one address, and so must take turns.
  double first = 0;   ///< The share of requests that want data that the thread block has not had before.
  size_t region = 0;  ///< The index into Counts::regions of what it touches.
  size_t reuse = 0;   ///< The index into Counts::reuse that describes the other requests.
};

/// A stretch of the kernel that the warps of a block go through together.
struct Phase {
  double issued = 0;          ///< Instructions, summed over the warps.
  double operand_delays = 0;  ///< Cycles that they wait for a register bank.
  ByPipe<double> pipes{};     ///< Instructions; for `tensor`, multiply-adds of halves.
  double wavefronts = 0;      ///< Passes through the L1 data array.
  double light_requests = 0;  ///< Loads and stores that take a single one of those.
  double missed_sectors = 0, stored_sectors = 0;
};

inline Phase sum_of(const std::vector<Phase>& phases) {
  Phase sum;
  for (const Phase& phase : phases) {
    sum.issued += phase.issued;
    sum.operand_delays += phase.operand_delays;
    for (size_t pipe = 0; pipe < kPipes; ++pipe) sum.pipes[pipe] += phase.pipes[pipe];
    sum.wavefronts += phase.wavefronts;
    sum.light_requests += phase.light_requests;
    sum.missed_sectors += phase.missed_sectors;
    sum.stored_sectors += phase.stored_sectors;
  }
  return sum;
}

/// Bytes, split by which neighbouring blocks touch them too. Bit i of the index is set if the previous block along grid
/// axis i does. So element 0 is what no previous block touches, and element 3 what those along both x and y touch.
using BySharing = std::array<double, 8>;

/// What the block does to one buffer or device variable.
struct RegionTraffic {
  double size = 0;  ///< Of the whole region, in bytes. 0 if it is not known.
  /// The bytes from its lowest to its highest load, widened to hold the place where it would be if the blocks went
  /// through the region in order. 0 if that is not known.
  double window = 0;
  BySharing read_bytes{}, written_bytes{};  ///< Distinct bytes.
  double padding_bytes = 0;                 ///< Fetched from DRAM only because it moves two sectors at a time.
  /// Stretches of consecutive addresses, and those of them that go on from the previous block's.
  double runs = 0, continued_runs = 0;
  double first_sectors = 0, first_lines = 0;  ///< Loads that the block's own earlier ones cannot serve.
  std::vector<double> again;  ///< For each of Counts::reuse, the lines of this region that it loads. It may be empty.
  double atomic_turns = 0;
  bool float_atomics = false;
};

/// Loads of data that the block has had before. They hit in L1 if it can hold `lines` lines of this block.
struct Reuse {
  double lines = 0;
  double sectors = 0;
  double requests = 0;
  double patches = 0;   ///< Stores to a further part of a sector that the block has not loaded.
  double apart = 1;     ///< The share that comes in a later burst than the load before. The rest find it in flight.
  double partners = 0;  ///< Sectors that are first loaded this long after DRAM has brought them with their partner.
};

/// A group of similar blocks, of which the grid has `blocks`. Each issues `work` times as many instructions as the
/// typical block, moves `data` times as much, and takes `length` times as long.
struct BlockClass {
  double blocks = 0;
  double work = 1;
  double data = 1;
  double length = 1;
};

/// A source line whose accesses cost more than their data needs.
struct Hazard {
  enum class Kind { uncoalesced, bank_conflict };
  Kind kind = Kind::uncoalesced;
  std::string file;
  int line = 0;
  double needed = 0, spent = 0;  ///< Sectors, or wavefronts.
};

struct Counts {
  std::vector<Phase> phases;
  double shared_wavefronts = 0, global_wavefronts = 0;
  double local_loads = 0, local_stores = 0;  ///< Wavefronts, with those of spills.
  double global_lines = 0;                   ///< Tag look-ups.
  double load_sectors = 0;                   ///< As requested of L1.
  double store_sectors = 0, store_lines = 0;
  /// Sectors that a warp stores to again, by how many lines it stores to from the first such store to the last.
  std::map<double, double> rewrites;
  double atomic_sectors = 0;
  double burst = 1;           ///< The global requests that a warp makes before it waits for one, on average.
  double constant_lines = 0;  ///< The distinct ones that a warp reads with all its lanes alike.
  double constant_loads = 0;  ///< The instructions with which it does so.
  std::vector<RegionTraffic> regions;
  std::vector<Reuse> reuse;
  std::vector<AccessProfile> accesses;  ///< By PTX instruction.
  Visits busiest_warp;
  std::vector<BlockClass> classes;

  std::vector<Hazard> hazards;
  std::vector<std::string> unknowns;         ///< What the walk had to guess, worded for the user.
  std::optional<std::string> out_of_bounds;  ///< Describes an access that was seen to leave its buffer.
};

/// How many typical blocks do the work, or move the data, of the whole grid.
inline double typical_blocks(const Counts& counts, double BlockClass::* measure = &BlockClass::work) {
  double blocks = 0;
  for (const BlockClass& some : counts.classes) blocks += some.blocks * (some.*measure);
  return blocks;
}

}  // namespace winnow::model
