// The operands that have gone into each minimum and maximum.
//
// The maximum of many random numbers nearly always survives the loss of one of them. So a lane also carries a lineage:
// a node of this graph, which ends as a hash of the *set* of operands, in whatever order and however often each came.
// Any other operation adds up the hashes of its operands. Beside that sum it keeps another, in which each hash counts
// as often as its number has moved up by a byte, so that a word of packed numbers can be compared with the separate
// ones.
#pragma once

#include <vector>

#include "verify/witness/lanes.hpp"

namespace winnow::witness {

class Extrema {
 public:
  /// The lineage of the maximum, or minimum, of two numbers. Known numbers add nothing to it.
  uint64_t join(const Number& first, const Number& second, bool is_max);
  /// The lineage as a hash, which is the same in any run that has the same operands.
  uint32_t settled(uint64_t lineage);
  /// The lineage of `sum` after a number has gone into it, moved up by `bytes`. `sum` is 0, or an earlier result.
  uint64_t add(uint64_t sum, uint64_t lineage, uint64_t bytes);
  /// How many nodes have been visited.
  int64_t work() const { return work_; }

 private:
  static constexpr uint64_t kIsNode = uint64_t{1} << 63;
  static constexpr uint32_t kNone = ~uint32_t{0};
  struct Node {
    uint32_t left = kNone, right = kNone;  ///< A leaf has neither.
    uint64_t hash = 0;                     ///< 0 until it is settled.
    uint32_t visit = 0;
    bool is_max = false;
  };
  uint32_t node_of(const Number& number, bool is_max);

  std::vector<Node> nodes_;
  /// The latest joins, by a hash of their operands, so that the lanes of a butterfly reduction share their nodes.
  std::array<uint32_t, 256> recent_{};
  uint32_t visits_ = 0;
  int64_t work_ = 0;
};

}  // namespace winnow::witness
