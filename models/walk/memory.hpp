// What a walk finds at an address: the launch's parameters and buffers, and what the block's own warps stored.
#pragma once

#include <unordered_map>

#include "models/launch.hpp"
#include "models/walk/lanes.hpp"

namespace winnow::model {

class Memory {
 public:
  Memory(const Program& program, const Launch& launch);

  /// The launch's regions, and then one for each device variable that it does not give.
  const std::vector<Region>& regions() const { return regions_; }
  uint64_t address_of(size_t variable) const { return addresses_[variable]; }

  struct Place {
    size_t region;
    int64_t offset;
  };
  /// None for an address that is near no region.
  std::optional<Place> locate(uint64_t address) const;

  struct Loaded {
    uint64_t bits = 0;
    bool known = false;
    bool exact = true;  ///< False for shared and local memory, where the real kernel may find another value.
  };
  /// Reads up to eight bytes. Where no walked warp has stored to a shared address, it gives some value that was stored
  /// elsewhere in shared memory.
  Loaded load(Space space, uint64_t address, int size, int lane) const;
  /// Remembers a store to shared or local memory. `bits` is none if the value is unknown.
  void store(Space space, uint64_t address, int lane, std::optional<uint64_t> bits);
  /// Adds `amount` to a counter, and returns what it held: its initial value, and what this block has added so far.
  uint64_t count_up(Space space, uint64_t address, int size, uint64_t amount);
  /// Forgets all stores and additions.
  void begin_block();

 private:
  static uint64_t key_of(Space space, uint64_t address, int lane);

  std::vector<Region> regions_;
  std::vector<uint64_t> addresses_;
  std::string parameters_;
  std::unordered_map<uint64_t, std::optional<uint64_t>> stored_;
  std::vector<uint64_t> shared_values_;
  std::unordered_map<uint64_t, uint64_t>
      added_;  ///< By address. Those of global memory lie above all of shared memory.
};

/// A well-mixed number for each input, wherever a walk must choose without knowing.
inline uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 31)) * 0x9E3779B97F4A7C15ULL;
  value = (value ^ (value >> 29)) * 0xBF58476D1CE4E5B9ULL;
  return value ^ (value >> 32);
}

}  // namespace winnow::model
