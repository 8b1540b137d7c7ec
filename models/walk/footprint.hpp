// The cache lines that one block touches: what it loads again, and what it shares with its neighbours.
#pragma once

#include "models/counts.hpp"
#include "models/walk/coalescing.hpp"
#include "models/walk/memory.hpp"

namespace winnow::model {

/// How far each instruction's addresses move from one block to the next along an axis. None where it is not known.
using Shifts = std::vector<std::optional<int64_t>>;

class Footprint {
 public:
  explicit Footprint(const Memory& memory)
      : memory_(memory), table_(kFirstSize), regions_(memory.regions().size() + 1) {}

  void begin_warp() {
    ++warp_;
    clock_ = 0;
  }
  /// Returns whether all its data was asked for earlier, by any warp.
  bool load(int instruction, const Lines& lines, bool bypasses_l1, double weight);
  void store(int instruction, const Lines& lines, double weight);
  RegionTraffic& region_of(uint64_t line);

  void add_to(Counts& counts, const std::array<Shifts, 3>& shifts) const;

 private:
  static constexpr size_t kFirstSize = 256, kDistances = 20;
  struct Entry {
    uint64_t key = 0;                        ///< The line, plus one.
    std::array<float, 4> read{}, written{};  ///< The weight of each sector's first touch.
    uint8_t read_mask = 0, written_mask = 0;
    int instruction = 0;
    int warp = -1;
    int first_time = 0, last_time = 0;
  };

  Entry& entry(uint64_t line, int instruction);
  size_t slot_of(uint64_t line) const;
  bool touches(uint64_t address) const;
  size_t region_number(uint64_t line) const;

  const Memory& memory_;
  std::vector<Entry> table_;
  size_t used_ = 0;
  std::vector<RegionTraffic> regions_;
  std::array<Reuse, kDistances> reuse_{};  ///< By the logarithm of the requests between two uses.
  int warp_ = 0, clock_ = 0;
  double requests_ = 0, line_touches_ = 0, lines_new_to_warp_ = 0, weighted_lines_ = 0;
};

}  // namespace winnow::model
