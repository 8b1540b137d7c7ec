#include "verify/witness/extrema.hpp"

#include <algorithm>
#include <utility>

namespace winnow::witness {

uint32_t Extrema::node_of(const Number& number, bool is_max) {
  if (!number.symbolic) return kNone;
  const auto index = static_cast<uint32_t>(number.lineage);
  if ((number.lineage & kIsNode) != 0 && nodes_[index].is_max == is_max) return index;
  nodes_.push_back({.hash = (mixed(number.bits, settled(number.lineage)) >> 1) | 1, .is_max = is_max});
  return static_cast<uint32_t>(nodes_.size()) - 1;
}

uint64_t Extrema::join(const Number& first, const Number& second, bool is_max) {
  const uint32_t one = node_of(first, is_max), other = node_of(second, is_max);
  const uint32_t left = std::min(one, other), right = std::max(one, other);
  if (left == kNone) return 0;
  if (right == kNone || right == left) return kIsNode | left;
  uint32_t& known = recent_[scrambled(uint64_t{left} << 32 | right) % recent_.size()];
  if (nodes_[known].left != left || nodes_[known].right != right) {
    known = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back({.left = left, .right = right, .is_max = is_max});
  }
  ++work_;
  return kIsNode | known;
}

uint64_t Extrema::add(uint64_t sum, uint64_t lineage, uint64_t bytes) {
  const uint64_t own = (lineage & kIsNode) != 0 ? settled(lineage) : lineage;
  return (sum + own * (1 + (bytes << 32))) & ~kIsNode;
}

uint32_t Extrema::settled(uint64_t lineage) {
  if ((lineage & kIsNode) == 0) return static_cast<uint32_t>(lineage);
  const auto root = static_cast<uint32_t>(lineage);
  if (nodes_[root].hash != 0) return static_cast<uint32_t>(nodes_[root].hash);
  ++visits_;
  std::vector<uint64_t> leaves;
  for (std::vector<uint32_t> pending = {root}; !pending.empty(); ++work_) {
    Node& node = nodes_[pending.back()];
    pending.pop_back();
    if (std::exchange(node.visit, visits_) == visits_) continue;
    if (node.left == kNone) leaves.push_back(node.hash);
    if (node.left != kNone) pending.insert(pending.end(), {node.left, node.right});
  }
  std::ranges::sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  uint64_t sum = 0;
  for (const uint64_t leaf : leaves) sum += leaf;
  nodes_[root].hash = sum;
  return static_cast<uint32_t>(sum);
}

}  // namespace winnow::witness
