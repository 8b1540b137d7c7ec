// The funnel: a surrogate of the model chooses what to compile, and the model, corrected by what has been measured,
// chooses what to time.
//
// A prediction costs a compilation, so two Gaussian processes are fitted. The surrogate guesses what the model would
// say of a configuration that has not been compiled. The residual guesses how far a timing will be from its prediction.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/demand_fit.hpp"
#include "search/features.hpp"
#include "search/techniques.hpp"

namespace winnow {
namespace {

// Times are logarithms throughout, so a difference of 0.1 is about 10%.
constexpr size_t kPool = 4096;        ///< Configurations that are considered, beside the neighbours of good ones.
constexpr size_t kMostScored = 1024;  ///< By the surrogate, for one batch.
constexpr size_t kMostFitted = 320;
constexpr size_t kFirstBatch = 16, kBatch = 8;
constexpr size_t kMostPredictions = 640;
/// Timing starts after this many compilations, or three quarters of the budget: the rest are spent with its help.
constexpr int64_t kBeforeTiming = 32;
/// Before any timing, a configuration is compiled if it may come this near the best prediction. The model errs by about
/// this much.
constexpr double kWorthCompiling = 0.08;
/// Later, it must come this near the best timing. A variant's registers can make it differ this much from its
/// neighbours.
constexpr double kWorthCompilingLater = 0.2;
/// A search that is about to stop looks once more, but only at what may come this near.
constexpr double kWorthCompilingLast = 0.05;
/// A timing costs far less than a round of compilations, so a search looks for more to compile only about this often.
/// It waits twice as long for its first look.
constexpr int64_t kLooks = 8;
constexpr int64_t kFewestBetweenLooks = 2, kMostBetweenLooks = 4;  ///< Timings.
/// Slow neighbours can hide a narrow valley from the surrogate. So where it guesses worse than the trend, this share of
/// the difference counts as a standard deviation.
constexpr double kDoubtOfSurrogate = 0.75;
/// The fits level off at about this much slower than the best, since it does not matter how bad a bad configuration is.
constexpr double kSlowest = 0.7;
constexpr double kCompileOptimism = 2, kMeasureOptimism = 1.5;  ///< In standard deviations.
constexpr double kUsualSpread = 0.1;                            ///< Of a prediction.
/// After this many timings, a search may stop once nothing gains 1% even at two standard deviations in its favour.
constexpr size_t kFewestTimings = 8;
constexpr double kWorthTiming = 0.01, kStopOptimism = 2;

class ModelStrategy : public Strategy {
 public:
  explicit ModelStrategy(StrategyOptions options) : options_(std::move(options)) {}

  void tell(const Trial& trial) override {
    const bool measured = trial.fidelity != Fidelity::predicted;
    if (measured && trial.fidelity != options_.highest) return;
    (measured ? measured_ : predicted_)[trial.config] = trial.ok() ? std::log(trial.time_ms) : HUGE_VAL;
    if (!measured && trial.ok()) reasons_[trial.config] = {trial.noise_ms / trial.time_ms, trial.demands_ms};
  }

  Proposal ask(SearchState& state) override {
    if (!features_) return start(state);
    if (exploring_) {
      // Large batches keep many compilers busy, and small ones make the most of a small budget.
      const size_t batch = std::max(std::clamp<size_t>(kept_ / 2, kBatch, kFirstBatch), predicted_.size() / 6);
      if (std::vector<Config> next = worth_predicting(state, batch, kept_, {}, kWorthCompiling); !next.empty())
        return {Fidelity::predicted, std::move(next)};
      exploring_ = false;
    }
    if (options_.highest == Fidelity::predicted) return {};
    fit_residual();
    const std::vector<Config> fastest = leaders(measured_, 3);
    // Timings show where the model errs, and so which other configurations deserve a compilation after all.
    if (measured_.size() >= next_look_ && state.left(options_.highest) > 0) {
      const auto share = static_cast<size_t>(std::clamp<int64_t>(
          state.compilations_left / std::max<int64_t>(1, state.left(options_.highest) / 3), 1, kFirstBatch));
      next_look_ = measured_.size() + between_looks_;
      if (std::vector<Config> next = worth_predicting(state, share, 0, fastest, kWorthCompilingLater); !next.empty())
        return {Fidelity::predicted, std::move(next)};
    }
    std::vector<Config> next = worth_measuring();
    const bool may_look = !fastest.empty() && state.left(options_.highest) > 0 && predicted_.size() < kMostPredictions;
    if (!next.empty() || !may_look) return {options_.highest, std::move(next)};
    // Some compilations are kept for the neighbours of what this look may find.
    const auto half = static_cast<size_t>(std::clamp<int64_t>(state.compilations_left / 2, kBatch, kFirstBatch));
    return {Fidelity::predicted, worth_predicting(state, half, 0, fastest, kWorthCompilingLast)};
  }

 private:
  using Times = std::map<Config, double>;

  struct Reasons {
    double spread = 0;
    std::vector<double> demands_ms;
  };

  /// The first batch is spread as widely as it can be.
  Proposal start(SearchState& state) {
    pool_ = state.space.all_or_sample(kPool, state.random);
    features_.emplace(state.space, options_.hints, pool_);
    if (pool_.empty()) return {};
    if (options_.highest != Fidelity::predicted)
      kept_ = std::max(state.compilations_left - kBeforeTiming, state.compilations_left / 4);
    between_looks_ = std::clamp(state.left(options_.highest) / kLooks, kFewestBetweenLooks, kMostBetweenLooks);
    next_look_ = 2 * between_looks_;
    const size_t count = pool_.size() <= 2 * kFirstBatch
                             ? pool_.size()
                             : std::clamp<size_t>(state.compilations_left / 3, 1, kFirstBatch);
    Proposal first{Fidelity::predicted, options_.starts};
    shuffle(pool_, state.random);
    std::vector<Point> chosen;
    constexpr size_t kRivals = 4;
    for (size_t i = 0; i < count; ++i) {
      const auto rivals = std::span(pool_).subspan(i, std::min(kRivals, pool_.size() - i));
      std::swap(pool_[i], *std::ranges::max_element(rivals, {}, [&](const Config& config) {
                  return distance_to(chosen, (*features_)(config));
                }));
      chosen.push_back((*features_)(pool_[i]));
      first.configs.push_back(pool_[i]);
    }
    return first;
  }

  static double distance_to(std::span<const Point> points, const Point& point) {
    double nearest = HUGE_VAL;
    for (const Point& other : points)
      nearest = std::min(nearest, std::inner_product(point.begin(), point.end(), other.begin(), 0.0, std::plus(),
                                                     [](double a, double b) { return (a - b) * (a - b); }));
    return nearest;
  }

  static std::vector<Config> leaders(const Times& times, size_t count) {
    std::vector<std::pair<double, Config>> ranked;
    for (const auto& [config, time] : times) ranked.emplace_back(time, config);
    std::ranges::sort(ranked);
    std::vector<Config> best;
    for (size_t i = 0; i < std::min(count, ranked.size()); ++i) best.push_back(ranked[i].second);
    return best;
  }

  static double best_of(const Times& times) {
    double best = HUGE_VAL;
    for (const auto& [config, time] : times) best = std::min(best, time);
    return best;
  }

  /// The residual may also follow the predicted time itself: a model tends to overstate or understate differences.
  std::vector<Point> residual_points(std::span<const Config> configs, std::span<const double> predictions) const {
    std::vector<Point> points = (*features_)(configs);
    const double best = best_of(predicted_);
    for (size_t i = 0; i < points.size(); ++i) points[i].push_back(std::min(predictions[i] - best, 2 * kSlowest));
    return points;
  }

  void fit_residual() {
    std::vector<Config> configs;
    std::vector<double> predictions, residuals;
    for (const auto& [config, time] : measured_) {
      if (!predicted_.contains(config) || std::isinf(predicted_.at(config))) continue;
      configs.push_back(config);
      predictions.push_back(predicted_.at(config));
      residuals.push_back(time - predicted_.at(config));
    }
    // A variant that fails makes its neighbours a little less attractive.
    double worst = -HUGE_VAL;
    for (const double residual : residuals) worst = std::isinf(residual) ? worst : std::max(worst, residual);
    for (double& residual : residuals) residual = std::min(residual, std::isinf(worst) ? 0 : worst + 0.2);
    residual_->fit(residual_points(configs, predictions), residuals);
  }

  DemandFit fit_demands() const {
    std::vector<Point> points;
    std::vector<std::vector<double>> demands;
    for (const auto& [config, reasons] : reasons_) {
      points.push_back((*features_)(config));
      demands.push_back(reasons.demands_ms);
    }
    return {points, demands};
  }

  /// What the model would say of configurations that it has not seen. The fit of the demands gives the trend, and the
  /// surrogate learns the rest.
  std::vector<Belief> guess_predictions(std::span<const Config> unseen) {
    const std::vector<Config> ranked = leaders(predicted_, predicted_.size());
    const DemandFit fit = fit_demands();
    const double best = std::isinf(best_of(predicted_)) ? 0 : best_of(predicted_);
    const double best_fitted = reasons_.empty() ? 0 : fit((*features_)(ranked.front()));
    // The last coordinate is the trend.
    const auto points_of = [&](std::span<const Config> configs) {
      std::vector<Point> points = (*features_)(configs);
      for (Point& point : points) point.push_back(std::tanh((fit(point) - best_fitted) / kSlowest));
      return points;
    };
    std::vector<Config> configs;
    const size_t stride = (ranked.size() + kMostFitted - 1) / kMostFitted;
    for (size_t i = 0; i < ranked.size(); i += i < kMostFitted / 2 ? 1 : 2 * stride - 1) configs.push_back(ranked[i]);
    const std::vector<Point> seen = points_of(configs), asked = points_of(unseen);
    std::vector<double> rest(seen.size());
    for (size_t i = 0; i < seen.size(); ++i)
      rest[i] = best + kSlowest * (std::tanh((predicted_.at(configs[i]) - best) / kSlowest) - seen[i].back());
    surrogate_->fit(seen, rest);
    std::vector<Belief> beliefs = surrogate_->predict(asked);
    for (size_t i = 0; i < asked.size(); ++i) {
      const double above_trend = std::max(0.0, beliefs[i].mean - best);
      beliefs[i].spread = std::hypot(beliefs[i].spread, kDoubtOfSurrogate * above_trend);
      beliefs[i].mean += kSlowest * asked[i].back();
    }
    return beliefs;
  }

  /// Configurations without a prediction that `compilations` can pay for: first the neighbours of `centres`, and then a
  /// random stretch of the pool.
  std::vector<Config> unpredicted_near(SearchState& state, const std::vector<Config>& centres,
                                       int64_t compilations) const {
    const auto is_open = [&](const Config& config) {
      return !predicted_.contains(config) && (compilations > 0 || state.is_compiled(config));
    };
    std::set<Config> open;
    for (const Config& centre : centres)
      for (const Config& neighbour : state.space.neighbours(centre))
        if (open.size() < kMostScored / 2 && is_open(neighbour)) open.insert(neighbour);
    for (size_t i = 0, first = draw(state.random, pool_.size()); i < pool_.size() && open.size() < kMostScored; ++i)
      if (const Config& config = pool_[(first + i) % pool_.size()]; is_open(config)) open.insert(config);
    return {open.begin(), open.end()};
  }

  /// Chooses up to `count` configurations to predict next, and leaves `kept` compilations of the budget unspent.
  /// `around` are the fastest that have been timed, if any. Then the guesses are corrected by the residual too. Each
  /// that is chosen may come within `margin` of the best so far.
  std::vector<Config> worth_predicting(SearchState& state, size_t count, int64_t kept,
                                       const std::vector<Config>& around, double margin) {
    if (around.empty() && predicted_.size() >= kMostPredictions) return {};
    int64_t compilations = state.compilations_left - kept;
    const std::vector<Config> configs =
        unpredicted_near(state, around.empty() ? leaders(predicted_, 4) : around, compilations);
    if (configs.empty()) return {};

    std::vector<Belief> beliefs = guess_predictions(configs);
    if (!around.empty()) {
      std::vector<double> means;
      std::ranges::transform(beliefs, std::back_inserter(means), &Belief::mean);
      for (size_t i = 0; const Belief& residual : residual_->predict(residual_points(configs, means)))
        beliefs[i++].mean += residual.mean;
    }
    const double threshold = best_of(around.empty() ? predicted_ : measured_) + margin;
    std::vector<Config> chosen;
    std::set<Config> variants;
    std::vector<bool> taken(configs.size());
    for (size_t pick = 0; pick < count; ++pick) {
      // From trusting the surrogate to doubting it, so that one batch both refines and explores.
      const double optimism = kCompileOptimism * static_cast<double>(pick + 1) / static_cast<double>(count);
      std::optional<size_t> best;
      for (size_t i = 0; i < configs.size(); ++i) {
        const bool payable =
            compilations > 0 || state.is_compiled(configs[i]) || variants.contains(state.space.variant_of(configs[i]));
        if (taken[i] || !payable || beliefs[i].mean - kCompileOptimism * beliefs[i].spread > threshold) continue;
        if (!best ||
            beliefs[i].mean - optimism * beliefs[i].spread < beliefs[*best].mean - optimism * beliefs[*best].spread)
          best = i;
      }
      if (!best) break;
      taken[*best] = true;
      chosen.push_back(configs[*best]);
      if (!state.is_compiled(chosen.back()) && variants.insert(state.space.variant_of(chosen.back())).second)
        --compilations;
    }
    return chosen;
  }

  /// The predicted configurations to time next: those with the lowest optimistic bound. None if the search may stop.
  std::vector<Config> worth_measuring() const {
    std::vector<Config> configs;
    std::vector<double> predictions;
    for (const auto& [config, time] : predicted_) {
      if (measured_.contains(config) || std::isinf(time)) continue;
      configs.push_back(config);
      predictions.push_back(time);
    }
    if (configs.empty()) return {};
    const std::vector<Belief> residuals = residual_->predict(residual_points(configs, predictions));
    // The first timing goes to the model's own choice.
    const double optimism = measured_.size() <= 1 ? 0 : kMeasureOptimism, trust = measured_.size() <= 1 ? 0 : 1;
    std::vector<double> bounds(configs.size());
    double lowest_likely = HUGE_VAL;
    for (size_t i = 0; i < configs.size(); ++i) {
      // The residual's spread is that of a usual prediction. This one may be more or less sure of itself.
      const double doubt =
          std::hypot(reasons_.at(configs[i]).spread, kUsualSpread) / std::hypot(kUsualSpread, kUsualSpread);
      const double spread = residuals[i].spread * doubt;
      bounds[i] = predictions[i] + trust * residuals[i].mean - optimism * spread;
      lowest_likely = std::min(lowest_likely, predictions[i] + residuals[i].mean - kStopOptimism * spread);
    }
    if (options_.may_stop_early && measured_.size() > kFewestTimings &&
        lowest_likely > best_of(measured_) - kWorthTiming)
      return {};
    return lowest(configs, bounds, options_.width);
  }

  StrategyOptions options_;
  std::vector<Config> pool_;
  std::optional<Features> features_;
  Times predicted_, measured_;         ///< Infinite for a failure.
  std::map<Config, Reasons> reasons_;  ///< Of the good predictions.
  std::unique_ptr<Surrogate> surrogate_ = make_gaussian_process({.prior_spread = 0.3, .roughness = 0.02, .length = 1});
  std::unique_ptr<Surrogate> residual_ =
      make_gaussian_process({.prior_spread = kUsualSpread, .roughness = 0.05, .length = 0.5, .fits_lengths = false});
  bool exploring_ = true;  ///< True during the first phase, which only predicts.
  int64_t kept_ = 0;       ///< The compilations that the first phase leaves for later.
  size_t next_look_ = 0;   ///< After this many timings, more configurations are considered for prediction.
  size_t between_looks_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_model_strategy(const StrategyOptions& options) {
  return std::make_unique<ModelStrategy>(options);
}

}  // namespace winnow
