// What the walk counts and the price is made from. Unless a field says otherwise, it is for one typical block.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/pipe.hpp"

namespace winnow::model {

/// The cycles that one warp needs with the SM to itself, by where the loads that miss its own lines are served.
struct Latency {
  double from_l1 = 0, from_l2 = 0, from_dram = 0;
};

/// Index bit i is set for data that the previous block along grid axis i touches too.
using BySharing = std::array<double, 8>;

struct RegionTraffic {
  double size = 0;
  BySharing read_bytes{}, written_bytes{};    ///< Distinct bytes.
  double padding_bytes = 0;                   ///< Fetched from DRAM only because it moves two sectors at a time.
  double first_sectors = 0, first_lines = 0;  ///< Loads that the block's own earlier ones cannot serve.
  double atomic_turns = 0;
};

/// Loads that hit in L1 if it holds `lines` lines of this block.
struct Reuse {
  double lines = 0;
  double sectors = 0;
  double requests = 0;
};

/// Blocks that issue `work` times as much as the typical one, move `data` times as much, and take `length` times as
/// long.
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
  double issued = 0;
  double static_issued = 0;  ///< The length of the code.
  ByPipe<double> pipes{};
  double barriers = 0;  ///< For each warp.
  double shared_wavefronts = 0, local_wavefronts = 0, global_wavefronts = 0;
  double global_lines = 0;  ///< Tag look-ups.
  double load_sectors = 0;  ///< As requested of L1.
  double store_sectors = 0, store_lines = 0;
  double atomic_sectors = 0;
  double distinct_lines = 0;
  std::vector<RegionTraffic> regions;
  std::vector<Reuse> reuse;
  Latency latency;         ///< Of the slowest warp.
  double warp_issued = 0;  ///< By that warp.
  std::vector<BlockClass> classes;

  std::vector<Hazard> hazards;
  std::vector<std::string> unknowns;
  std::optional<std::string> out_of_bounds;
};

/// How many typical blocks do the work, or move the data, of the whole grid.
inline double typical_blocks(const Counts& counts, double BlockClass::* measure = &BlockClass::work) {
  double blocks = 0;
  for (const BlockClass& some : counts.classes) blocks += some.blocks * (some.*measure);
  return blocks;
}

}  // namespace winnow::model
