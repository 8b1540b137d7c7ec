// The cache lines that one block touches: what it loads again, and what it shares with its neighbours.
#pragma once

#include <cmath>
#include <span>
#include <unordered_set>

#include "models/counts.hpp"
#include "models/walk/coalescing.hpp"
#include "models/walk/memory.hpp"

namespace winnow::model {

/// What is known of the block that lies next to the typical one along an axis of the grid.
struct Neighbour {
  /// How far each instruction's addresses move from one block to the next. None where they do not all move alike.
  std::vector<std::optional<int64_t>> shifts;
  /// The sectors that it was seen to touch, if some instruction has no shift.
  std::unordered_set<uint64_t> sectors;
};
using Neighbours = std::array<Neighbour, 3>;

/// What a request writes: all bytes of its sectors, only some, or the updates of an atomic.
enum class Stored { sectors, parts, updates };

class Footprint {
 public:
  explicit Footprint(const Memory& memory)
      : memory_(memory), table_(kFirstSize), regions_(memory.regions().size() + 1), spans_(regions_.size()) {}

  void begin_warp() {
    longest_ = std::max(longest_, clock_);
    if (moment_ == 0) moment_ = longest_ / kMoments;
    clock_ = 0;
    stored_lines_ = 0;
    ++warp_;
  }
  /// These surround walked iterations that stand for `stretch` times as many, so that the clock counts them all.
  void begin_window() { windows_.push_back(clock_); }
  void end_window(double stretch) {
    clock_ = std::lerp(windows_.back(), clock_, stretch);
    windows_.pop_back();
  }
  /// Counts a warp's load. If some warp has asked for all its data earlier, it returns the index into Counts::reuse
  /// for how long ago that was.
  std::optional<size_t> load(int instruction, const Lines& lines, bool bypasses_l1, double weight);
  /// Counts a warp's store or atomic.
  void store(int instruction, const Lines& lines, Stored stored, double weight);
  /// The index into Counts::regions for a line. The last index is for lines that lie in no region.
  size_t region_number(uint64_t line) const;
  RegionTraffic& region_of(uint64_t line);

  /// Fills `counts.regions` and `counts.reuse`, given `counts.burst`. The block has `scale` times as many warps as were
  /// walked, and `progress` is the share of the grid that starts before it.
  void add_to(Counts& counts, const Neighbours& neighbours, double scale, double progress) const;

 private:
  static constexpr size_t kFirstSize = 256, kDistances = 24;
  static constexpr int kMoments = 64;  ///< The equal parts of a warp's life that are told apart.
  struct Entry {
    uint64_t key = 0;                        ///< The line, plus one.
    std::array<float, 4> read{}, written{};  ///< The weight of each sector's first touch.
    std::array<float, 4> read_time{};        ///< Of each sector's first load.
    uint8_t read_mask = 0, written_mask = 0, filled_mask = 0;
    int instruction = 0;
    float first_time = 0, last_time = 0;
    int writer = 0;         ///< The warp that has stored to it last,
    float stores_then = 0;  ///< and `stored_lines_` when it began to.
    float rewritten = 0;    ///< Sectors that a warp has stored to again,
    float open_for = 0;     ///< and the most lines that it has stored to meanwhile.
    uint64_t moments = 0;   ///< One bit for each moment in which it was touched.
  };
  using ByDistance = std::array<double, kDistances>;
  /// The lines of one region between which all the block's loads lie.
  struct Span {
    uint64_t lowest = UINT64_MAX, highest = 0;
    ByDistance touches{};  ///< By loads, as in `touches_`.
    bool bypasses_l1 = false;
  };

  Entry& entry(uint64_t line, int instruction);
  size_t slot_of(uint64_t line) const;
  bool touches(uint64_t address) const;
  bool shares(const Neighbour& neighbour, int instruction, uint64_t address, int direction) const;
  double time_apart(Entry& seen) const;
  size_t touch(Entry& seen, double weight);
  void add_sector(const Entry& seen, int sector, const Neighbours& neighbours, RegionTraffic& region) const;
  void add_gap(const Entry& seen, int sector, double scale, RegionTraffic& region, Counts& counts) const;
  double window_of(size_t region, double progress) const;
  static size_t distance_of(double requests);
  static void keep_within(const Span& span, double scale, RegionTraffic& region, std::span<Reuse> reuse,
                          ByDistance& touches);
  void add_lines_between(std::span<Reuse> reuse, const ByDistance& touches) const;

  const Memory& memory_;
  std::vector<Entry> table_;  ///< A hash table of the lines, with open addressing.
  size_t used_ = 0;
  std::vector<RegionTraffic> regions_;
  std::vector<Span> spans_;                ///< For each region.
  std::array<Reuse, kDistances> reuse_{};  ///< By the logarithm of the requests between two uses.
  ByDistance touches_{};                   ///< Of lines, likewise; the last is for first touches.
  double clock_ = 0, longest_ = 0;         ///< Requests of a warp, counting those of skipped iterations.
  double moment_ = 0;                      ///< The length of a moment, once the first warp has been walked.
  std::vector<double> windows_;
  int warp_ = 0;
  float stored_lines_ = 0;  ///< By the present warp, each as often as it was stored to.
};

}  // namespace winnow::model
