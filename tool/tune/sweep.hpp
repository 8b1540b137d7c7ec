// Tunes a range of sizes as a whole. `between(lo, hi)` in a pragma stands for several workloads, one for each size. A
// few of those sizes, the anchors, get a whole search. The best configurations found there are predicted at all sizes,
// and a few are timed at each. The choices are verified at the borders: the sizes at which they change, and the ends.
#pragma once

#include "search/size_ranges.hpp"
#include "tune/funnel.hpp"

namespace winnow {

/// The positions of a kernel's workloads, with those of one range together. A workload without a range stands alone.
std::vector<std::vector<size_t>> workloads_by_range(const KernelSpec& kernel);

class Sweep {
 public:
  /// There is one funnel for each size, all for one GPU.
  explicit Sweep(std::vector<std::unique_ptr<Funnel>> funnels);

  /// The few funnels that are to run a whole search before `conclude`.
  std::vector<Funnel*> anchors() const;
  /// The results at the sizes that need a table entry. `base` has the values of the fixed tunables.
  std::vector<Result> conclude(const Config& base);

 private:
  void predict_everywhere(SizeRanges& ranges, const Config& base);
  void time_contenders(SizeRanges& ranges, const Config& base);
  std::map<size_t, Result> verify_borders(SizeRanges& ranges, const Config& base);
  std::string range_served(std::span<const Config> choices, size_t size) const;

  std::vector<std::unique_ptr<Funnel>> funnels_;
  Names ranged_;              ///< The scalars that have a range.
  std::vector<Point> sizes_;  ///< For each funnel, the binary logarithms of those scalars.
  std::vector<size_t> anchors_;
};

}  // namespace winnow
