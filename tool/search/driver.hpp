// The one search loop. It owns budgets, seeds, duplicates and confirmation; strategies only propose.
#pragma once

#include <chrono>
#include <limits>

#include "search/strategy.hpp"

namespace winnow {

inline constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

/// The default configuration is evaluated first at each fidelity, and counts against none of these.
struct Budget {
  int64_t measurements = kUnlimited;
  int64_t compilations = kUnlimited;
  double seconds = std::numeric_limits<double>::infinity();
  int64_t explorations = 0;
  size_t between_clock_readings = 16;  ///< Evaluations, where there is a limit on time.
};

/// The evaluator of each fidelity. Any may be missing.
struct Ladder {
  Evaluator* predicted = nullptr;
  Evaluator* measured = nullptr;
  /// Gets the default first. It may leave times at 0, if it can verify a configuration but not time it.
  Evaluator* confirmed = nullptr;
  Evaluator* explored = nullptr;
};

class Search {
 public:
  using Listener = std::function<void(const Search&)>;
  Search(const Space& space, const Ladder& ladder, const Budget& budget, uint64_t seed, Listener listener = {});

  void run(Strategy& strategy);
  /// Evaluates what is new and within the budget.
  std::vector<Trial> evaluate(const Proposal& proposal);
  /// Raises the budget, for evaluations that the caller had kept some back for.
  void extend(int64_t measurements, int64_t compilations);

  /// The good trials of the best fidelity searched, fastest first.
  std::vector<Trial> ranking() const;
  /// Confirms the fastest few that are `eligible`. One wins only by more than the noise; otherwise `fallback` does.
  Trial conclude(const Config& fallback, const std::function<bool(const Config&)>& eligible);
  /// Confirms configurations beside the default, if there is a rung for that, and gives the standing of each.
  std::vector<Trial> confirm(const std::vector<Config>& configs);

  /// Records that a configuration has failed a check after its confirmation.
  void turn_down(Trial trial);

  const std::vector<Trial>& trials() const { return trials_; }
  /// The most faithful trial of a configuration, up to `limit`.
  const Trial* find(const Config& config, Fidelity limit = Fidelity::confirmed) const;
  Fidelity highest() const { return ladder_.measured ? Fidelity::measured : Fidelity::predicted; }
  int64_t compiled() const { return static_cast<int64_t>(state_.variants.size()) - 1; }
  int64_t measured() const { return measured_; }

 private:
  std::vector<Trial> record(Evaluator& evaluator, const std::vector<Config>& configs, Fidelity fidelity);
  double elapsed() const;
  Trial standing(const Config& config) const;

  Ladder ladder_;
  Budget budget_;
  Listener listener_;
  SearchState state_;
  std::vector<Trial> trials_;
  int64_t measured_ = 0;
  double recorded_at_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace winnow
