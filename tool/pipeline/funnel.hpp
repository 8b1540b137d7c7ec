// The search for one scenario, with the evaluators that the settings and the machine give it.
#pragma once

#include "core/selection.hpp"
#include "pipeline/confirmer.hpp"
#include "pipeline/predictor.hpp"
#include "search/driver.hpp"

namespace winnow {

/// All that is reported of one scenario.
struct Result {
  Selection best;
  std::vector<Parameter> parameters;
  Config defaults;
  SpaceSize allowed, legal;
  int64_t compiled = 0, measured = 0;
  std::vector<Trial> trials;
  std::string limiter;
  double search_seconds = 0, confirm_seconds = 0;
};

Budget budget_of(const Settings& settings);
StrategyOptions strategy_options(const Scenario& scenario, Fidelity highest);

class Funnel {
 public:
  /// `replay` is the recording to take times from, if any. `kept_back` evaluations are left for `evaluate`.
  Funnel(std::unique_ptr<Scenario> scenario, const std::string& replay, int64_t kept_back);

  void search();
  /// Evaluates one more configuration, at the fidelity of the search.
  void evaluate(const Config& config);
  /// The fastest trial whose fixed tunables are those of `base`.
  std::optional<Trial> best_with(const Config& base) const;
  /// Whether `base` may stand in the source in place of the default.
  bool accepts_base(const Config& base);
  Result conclude(const Config& base);

  const Search& searched() const { return *search_; }

 private:
  std::unique_ptr<Scenario> scenario_;
  Predictor predictor_;
  std::unique_ptr<Evaluator> measurer_;
  std::unique_ptr<Confirmer> confirmer_;
  std::optional<Search> search_;
  SpaceSize legal_;
  int64_t kept_back_ = 0;
  double search_seconds_ = 0;
};

}  // namespace winnow
