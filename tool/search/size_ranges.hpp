// Chooses a few configurations that serve a whole range of problem sizes, and finds where one gives way to the next.
//
// The range is sampled at a ladder of sizes. Each size has predictions for many configurations, and timings for a few,
// which correct the predictions at the sizes around it. A launch takes the table entry of the nearest size, so the
// table needs entries only where the choice changes, and each choice must suit the sizes halfway to the next ones too.
#pragma once

#include "core/trial.hpp"
#include "search/surrogate.hpp"

namespace winnow {

class SizeRanges {
 public:
  /// The most variants that one range gets. The fallback needs no code of its own, so it does not count.
  static constexpr size_t kMostVariants = 8;

  /// Each of `sizes` has the binary logarithms of the scalars that vary. Other functions take a position in `sizes`.
  SizeRanges(std::vector<Point> sizes, Config fallback);

  /// A few sizes, spread over all, that deserve a whole search.
  std::vector<size_t> anchors() const;

  /// Takes the predictions at one size, or timings there of what has been predicted.
  void tell(size_t size, std::span<const Trial> trials);
  /// Makes a choice final.
  void settle(size_t size, const Config& config) { settled_[size] = config; }
  bool is_settled(size_t size) const { return settled_.contains(size); }
  /// Keeps a configuration from all the sizes that are not settled.
  void ban(const Config& config) { banned_.insert(config); }

  /// The fallback, and then the fewest variants that come near the best at every size, the most useful first. Once
  /// there are timings, only a configuration that has one is chosen.
  std::vector<Config> variants() const;
  /// The few configurations to time at one size: the variants that are near the best there, and those that may be the
  /// best, given how far away they were last timed.
  std::vector<Config> contenders(size_t size) const;
  /// The configuration that each size gets: its settled one, or else the first of `variants` that is near the best
  /// there.
  std::vector<Config> choices() const;
  /// The sizes that need an entry: the smallest, the largest, and those on either side of each change.
  std::vector<size_t> borders() const;

 private:
  using Times = std::map<Config, double>;  ///< Logarithms; infinite for a failure.

  double distance(size_t a, size_t b) const;
  bool are_adjacent(size_t a, size_t b) const;
  double expected(size_t size, const Config& config) const;
  double expected_around(size_t size, const Config& config) const;
  double doubt(size_t size, const Config& config) const;
  std::vector<double> least_expected(std::span<const Config> configs) const;
  std::vector<Config> candidates() const;

  std::vector<Point> sizes_;
  std::vector<std::vector<size_t>> adjacent_;  ///< For each size, those with no other in between.
  Config fallback_;
  std::vector<Times> predicted_;
  /// Measured less predicted, without the part that all configurations at that size have in common.
  std::vector<Times> errors_;
  std::map<size_t, Config> settled_;
  std::set<Config> banned_;
};

}  // namespace winnow
