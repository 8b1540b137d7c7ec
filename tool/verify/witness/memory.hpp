// The memory of one run of a kernel. For each address it keeps the value, and who has touched it since the last
// barrier.
#pragma once

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "core/workload.hpp"
#include "verify/witness/code.hpp"
#include "verify/witness/extrema.hpp"

namespace winnow::witness {

/// Thrown to end a run early.
struct Stop {
  enum class Kind {
    fault,     ///< The kernel does what it must not.
    unknown,   ///< It does what the witness cannot follow.
    too_long,  ///< It has passed the limit on work.
    again,     ///< The hints have changed, so the run must start over.
  };
  Kind kind;
  std::string text;
};

/// What runs have found out about a kernel's regions, by their names. It only grows.
struct Hints {
  Names concrete;                   ///< The regions whose values steer the kernel, and so are known and not symbolic.
  Names written;                    ///< The buffers that the default writes.
  std::map<std::string, int> cell;  ///< The bytes of a cell, for the regions with accesses narrower than four.

  bool operator==(const Hints&) const = default;
};

/// Where and when an access is made. Time advances at the start of a block, and at each barrier of a block or a warp.
struct Moment {
  uint32_t now = 0, block_began = 0;
  uint32_t barrier = 0, warp_synced = 0;  ///< When the block, and the thread's warp, last synchronised.
  uint16_t thread = 0;                    ///< Its number within the block.
};

/// Accesses that nothing orders, from the worst to the most harmless.
enum class Hazard { race, race_with_atomic, within_warp };
inline constexpr size_t kHazards = 3;

/// The unit in which memory is tracked: up to four bytes, with their last writer and their last reader.
struct Cell {
  uint32_t bits;
  uint32_t written_at, read_at;  ///< Times as in `Moment`, or 0 for never.
  uint16_t writer, reader;
  Marks marks;
  bool is_set : 1;  ///< `bits` is valid. A cell gets its initial value when it is first touched.
  bool symbolic : 1, has_lineage : 1;
  /// Whether it has readers beside the last one: in other blocks, in other warps since the last barrier, or in other
  /// lanes since the warp last synchronised.
  bool read_by_blocks : 1, read_by_warps : 1, read_by_lanes : 1;
  bool last_atomic : 1;  ///< The last write was an atomic.
  uint8_t atomics : 2;   ///< How many atomics have changed it. The count stops at 3.
};

/// One buffer, parameter or variable. Its cells are kept in pages, which are made when they are first touched.
struct Region {
  Region() = default;
  Region(Region&&) = default;

  /// One warp's worth. A gather touches one cell in each, so larger pages would cost it much more time and memory.
  static constexpr uint64_t kPageCells = 32;
  using Page = std::array<Cell, kPageCells>;

  Buffer buffer;  ///< Its name, size and initial contents. What the fields of its layout cover is data.
  Space space = Space::global;
  bool writable = true, symbolic = false;
  int cell_bytes = 4;
  uint64_t seed = 0;  ///< The random bits that stand for its symbolic contents are drawn from this.

  uint64_t lowest = ~uint64_t{0}, end = 0;  ///< The range of offsets that accesses have touched.
  int widest = 0;                           ///< The bytes of the widest access, which is the alignment that it needs.
  bool written = false;
  Sources sources = 0;  ///< The regions that its symbolic contents may be computed from.
  std::unordered_map<uint64_t, Page> pages;
  std::unordered_map<uint64_t, uint64_t> lineages;  ///< By offset, for the cells that have one.

  /// Makes the cell's page if there is none.
  Cell& cell_at(uint64_t offset);
  /// Null if the cell's page has not been touched.
  const Cell* find(uint64_t offset) const;
  /// What it holds now, without counting as an access.
  Number peek(uint64_t offset, int size) const;
  /// What it held at the start of the run.
  Number initial(uint64_t offset, int size) const;
  /// Such as `y[17]`.
  std::string element_name(int64_t offset) const;

 private:
  static constexpr size_t kRecent = 64;
  std::array<std::pair<uint64_t, Page*>, kRecent> recent_{};
};

struct Place {
  size_t region = 0;
  int64_t offset = 0;
};

/// Gives the marks that the cell at a place starts with.
using Marker = std::function<Marks(Place)>;

/// Each region has addresses far from those of all others, so that a stray access is seen as one.
uint64_t generic_address(Place place);
uint64_t shared_address(Place place);
Place place_of(uint64_t address, Space space);

class Memory {
 public:
  /// `salt` makes what uninitialised memory holds differ from run to run.
  Memory(Hints& hints, Extrema& extrema, uint64_t salt, Marker marker)
      : hints_(hints), extrema_(extrema), salt_(salt), marker_(std::move(marker)) {}

  /// Adds a region and returns its number. It is known in spite of `symbolic` if the hints say so.
  size_t add(Buffer buffer, Space space, bool writable, bool symbolic);
  const std::vector<Region>& regions() const { return regions_; }
  std::vector<Region>& regions() { return regions_; }

  /// The lineages of the cells in those bytes, as that of one word into which they are packed.
  uint64_t lineage_of(const Region& region, uint64_t offset, int size) const;

  /// Adds those regions to the hints, so that later runs keep them known. Returns whether the hints have changed.
  bool make_known(Sources sources);

  /// Whether an access of `size` bytes is aligned, and lies within a region.
  bool contains(Place place, int size) const {
    return place.region < regions_.size() && place.offset >= 0 && (place.offset & (size - 1)) == 0 &&
           static_cast<uint64_t>(place.offset + size) <= regions_[place.region].buffer.bytes();
  }
  /// Why an access that `contains` refuses is wrong.
  std::string stray(Place place, int size, bool writes) const;
  /// These two take an access that `contains` accepts, and note its hazards. They throw Stop if it is narrower than the
  /// region's cells, or is a store to a region that cannot be written.
  Number load(Place place, int size, const Moment& moment, bool atomic = false);
  void store(Place place, int size, const Number& value, const Moment& moment, bool atomic = false);
  /// A symbolic value for something that was never set. It depends on `place` and on the run's salt.
  Number garbage(uint64_t place) {
    has_given_garbage_ = true;
    return {mixed(salt_, place), true};
  }
  bool has_given_garbage() const { return has_given_garbage_; }
  int64_t pages() const { return pages_; }

  /// For each kind of `Hazard`, a description of the first one that was met, or an empty string.
  const std::array<std::string, kHazards>& hazards() const { return hazards_; }

 private:
  Region& begin_access(Place& place, int size, const Moment& moment);
  Cell& initialized_cell(Region& region, uint64_t offset, const Moment& moment);
  void check_order(const Region& region, uint64_t offset, uint32_t time, uint16_t thread, bool atomic,
                   const Moment& moment);
  void note(Hazard hazard, const Region& region, uint64_t offset);

  Hints& hints_;
  Extrema& extrema_;
  uint64_t salt_;
  Marker marker_;
  bool has_given_garbage_ = false;
  int64_t pages_ = 0;  ///< Of all regions.
  std::vector<Region> regions_;
  std::array<std::string, kHazards> hazards_;
};

inline Sources source_bit(size_t region) { return Sources{1} << std::min<size_t>(region, 63); }

}  // namespace winnow::witness
