#include "search/driver.hpp"

#include <algorithm>
#include <cmath>

namespace winnow {
namespace {

constexpr size_t kFinalists = 3, kRoundsOfFinalists = 3;
/// Two timings of the same kernel differ by up to this share, however many samples each has.
constexpr double kLeastNoise = 0.005;
constexpr double kStandardErrors = 3;
/// With a time budget, the clock is read again after this many evaluations.
constexpr size_t kBetweenClockReadings = 16;

bool clearly_faster(const Trial& a, const Trial& b) {
  return b.time_ms - a.time_ms >
         std::max(kLeastNoise * b.time_ms, kStandardErrors * std::hypot(a.noise_ms, b.noise_ms));
}

}  // namespace

Search::Search(const Space& space, const Ladder& ladder, const Budget& budget, uint64_t seed, Listener listener)
    : ladder_(ladder),
      seconds_(budget.seconds),
      listener_(std::move(listener)),
      state_{space, Random(seed), budget.measurements, budget.compilations, {space.variant_of(space.defaults())}, {}} {}

std::vector<Trial> Search::record(Evaluator& evaluator, const std::vector<Config>& configs, Fidelity fidelity) {
  std::vector<Trial> results = evaluator.evaluate(configs, fidelity);
  for (Trial& trial : results) {
    const Trial* earlier = find(trial.config, highest());
    if (fidelity == Fidelity::confirmed && trial.ok() && trial.time_ms == 0 && earlier)
      trial.time_ms = earlier->time_ms;
    trial.seconds = elapsed();
    trial.compiled = compiled();
    state_.tried[{fidelity, trial.config}] = trials_.size();
    trials_.push_back(trial);
  }
  if (listener_) listener_(*this);
  return results;
}

std::vector<Trial> Search::evaluate(const Proposal& proposal) {
  const bool measures = proposal.fidelity == Fidelity::measured;
  std::vector<Config> fresh;
  for (const Config& config : proposal.configs) {
    if (state_.has_tried(config, proposal.fidelity) || std::ranges::find(fresh, config) != fresh.end()) continue;
    if (config != state_.space.defaults()) {
      if (!state_.affordable(config) || (measures && state_.measurements_left <= 0)) continue;
      state_.compilations_left -= state_.variants.insert(state_.space.variant_of(config)).second ? 1 : 0;
      state_.measurements_left -= measures ? 1 : 0;
      measured_ += measures ? 1 : 0;
    }
    fresh.push_back(config);
  }
  Evaluator* evaluator = measures ? ladder_.measured : ladder_.predicted;
  return fresh.empty() || !evaluator ? std::vector<Trial>() : record(*evaluator, fresh, proposal.fidelity);
}

double Search::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Search::extend(int64_t measurements, int64_t compilations) {
  state_.measurements_left += std::min(measurements, kUnlimited - state_.measurements_left);
  state_.compilations_left += std::min(compilations, kUnlimited - state_.compilations_left);
}

void Search::run(Strategy& strategy) {
  start_ = std::chrono::steady_clock::now();
  const auto step = [&](const Proposal& proposal) {
    const size_t chunk = std::isinf(seconds_) ? proposal.configs.size() : kBetweenClockReadings;
    for (size_t i = 0; i < proposal.configs.size() && (i == 0 || elapsed() < seconds_); i += chunk) {
      const auto part = std::span(proposal.configs).subspan(i, std::min(chunk, proposal.configs.size() - i));
      for (const Trial& trial : evaluate({proposal.fidelity, {part.begin(), part.end()}})) strategy.tell(trial);
    }
  };
  step({Fidelity::predicted, {state_.space.defaults()}});
  // The default is the first to be timed, but only once predictions have had their turn: the GPU takes time to start.
  const Proposal standard{Fidelity::measured, {state_.space.defaults()}};
  while (elapsed() < seconds_ && (!ladder_.measured || state_.measurements_left > 0)) {
    // Half of a time budget is kept for measuring.
    if (ladder_.measured && ladder_.predicted && elapsed() > seconds_ / 2) state_.compilations_left = 0;
    const Proposal proposal = strategy.ask(state_);
    if (proposal.configs.empty()) break;
    if (proposal.fidelity == Fidelity::measured) step(standard);
    step(proposal);
  }
  step(standard);
}

const Trial* Search::find(const Config& config, Fidelity limit) const {
  for (const Fidelity fidelity : {Fidelity::confirmed, Fidelity::measured, Fidelity::predicted})
    if (const auto found = state_.tried.find({fidelity, config}); fidelity <= limit && found != state_.tried.end())
      return &trials_[found->second];
  return nullptr;
}

std::vector<Trial> Search::ranking() const {
  std::vector<Trial> good;
  std::ranges::copy_if(trials_, std::back_inserter(good),
                       [&](const Trial& trial) { return trial.ok() && trial.fidelity == highest(); });
  std::ranges::sort(good, [](const Trial& a, const Trial& b) {
    return std::tie(a.time_ms, a.config) < std::tie(b.time_ms, b.config);
  });
  return good;
}

Trial Search::conclude(const Config& fallback, const std::function<bool(const Config&)>& eligible) {
  const auto standing = [&](const Config& config) {
    const Trial* trial = find(config);
    return trial ? *trial : Trial{.config = config, .fidelity = highest(), .status = Status::not_recorded};
  };
  const Trial searched = standing(fallback);
  std::vector<Trial> contenders = ranking();
  std::erase_if(contenders, [&](const Trial& trial) {
    return trial.config == fallback || !eligible(trial.config) ||
           (searched.ok() && searched.fidelity == highest() && trial.time_ms >= searched.time_ms);
  });
  for (size_t first = 0; first < std::min(contenders.size(), kFinalists * kRoundsOfFinalists); first += kFinalists) {
    std::vector<Config> configs = {state_.space.defaults()};
    if (fallback != configs.front()) configs.push_back(fallback);
    const size_t judges = configs.size();
    for (size_t i = first; i < std::min(contenders.size(), first + kFinalists); ++i)
      configs.push_back(contenders[i].config);
    if (ladder_.confirmed) record(*ladder_.confirmed, configs, Fidelity::confirmed);
    std::optional<Trial> best;
    for (const Config& config : std::span(configs).subspan(judges))
      if (Trial trial = standing(config); trial.ok() && (!best || trial.time_ms < best->time_ms))
        best = std::move(trial);
    if (!best) continue;
    const Trial rival = standing(fallback);
    return !rival.ok() || rival.fidelity < best->fidelity || clearly_faster(*best, rival) ? *best : rival;
  }
  return standing(fallback);
}

}  // namespace winnow
