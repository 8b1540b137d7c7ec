#include "search/size_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace winnow {
namespace {

constexpr size_t kMostAnchors = 4;
/// A size within this many doublings of an anchor needs no search of its own.
constexpr double kNearAnchor = 3;
/// A further variant must gain this share at some size.
constexpr double kWorthVariant = 0.02;
/// A size keeps a more useful variant unless another gains this share there.
constexpr double kWorthChange = 0.01;
/// A prediction may be too slow by this share, if the configuration was not timed within this many doublings.
constexpr double kDoubtOfModel = 0.15, kDoublingsToForget = 3;
/// An entry serves the sizes up to halfway to the next ones. With times taken as linear in between, the next ones
/// together have this weight in its mean.
constexpr double kWeightOfAdjacent = 0.25;
/// At each size, at most this many configurations are timed beside the variants.
constexpr size_t kMostChallengers = 6;

double volume_of(const Point& size) { return std::reduce(size.begin(), size.end()); }

}  // namespace

SizeRanges::SizeRanges(std::vector<Point> sizes, Config fallback)
    : sizes_(std::move(sizes)),
      adjacent_(sizes_.size()),
      fallback_(std::move(fallback)),
      predicted_(sizes_.size()),
      errors_(sizes_.size()) {
  for (size_t size = 0; size < sizes_.size(); ++size)
    for (size_t other = 0; other < sizes_.size(); ++other)
      if (other != size && are_adjacent(size, other)) adjacent_[size].push_back(other);
}

/// The distance by which a launch picks its entry: the sum, over the scalars, of the doublings between the two sizes.
double SizeRanges::distance(size_t a, size_t b) const {
  return std::inner_product(sizes_[a].begin(), sizes_[a].end(), sizes_[b].begin(), 0.0, std::plus(),
                            [](double left, double right) { return std::abs(left - right); });
}

bool SizeRanges::are_adjacent(size_t a, size_t b) const {
  constexpr double kRounding = 1e-9;
  for (size_t between = 0; between < sizes_.size(); ++between)
    if (distance(a, between) > 0 && distance(between, b) > 0 &&
        distance(a, between) + distance(between, b) < distance(a, b) + kRounding)
      return false;
  return true;
}

std::vector<size_t> SizeRanges::anchors() const {
  std::vector<size_t> chosen = {static_cast<size_t>(std::ranges::max_element(sizes_, {}, volume_of) - sizes_.begin())};
  while (chosen.size() < kMostAnchors) {
    std::pair<double, size_t> furthest;
    for (size_t size = 0; size < sizes_.size(); ++size) {
      double nearest = HUGE_VAL;
      for (const size_t anchor : chosen) nearest = std::min(nearest, distance(size, anchor));
      furthest = std::max(furthest, {nearest, size});
    }
    if (furthest.first <= kNearAnchor) break;
    chosen.push_back(furthest.second);
  }
  return chosen;
}

void SizeRanges::tell(size_t size, std::span<const Trial> trials) {
  Times timed;
  double common = 0;
  for (const Trial& trial : trials) {
    if (trial.fidelity == Fidelity::predicted || !trial.ok()) {
      predicted_[size][trial.config] = trial.ok() ? std::log(trial.time_ms) : HUGE_VAL;
    } else if (const double before = expected(size, trial.config); !std::isinf(before)) {
      timed[trial.config] = std::log(trial.time_ms);
      common += timed[trial.config] - before;
    }
  }
  for (const auto& [config, time] : timed)
    errors_[size][config] = time - common / static_cast<double>(timed.size()) - predicted_[size].at(config);
}

/// The prediction, with the errors at the timed sizes weighted by their nearness.
double SizeRanges::expected(size_t size, const Config& config) const {
  const auto prediction = predicted_[size].find(config);
  if (prediction == predicted_[size].end()) return HUGE_VAL;
  double sum = 0, weights = 0;
  for (size_t timed = 0; timed < sizes_.size(); ++timed) {
    const auto error = errors_[timed].find(config);
    if (error == errors_[timed].end()) continue;
    if (distance(size, timed) == 0) return prediction->second + error->second;
    const double weight = std::pow(distance(size, timed), -2);
    sum += weight * error->second;
    weights += weight;
  }
  return prediction->second + (weights > 0 ? sum / weights : 0);
}

/// The mean time over the sizes that an entry at `size` would serve, scaled to that size by the fallback's times. A
/// narrow win at one size is often the luck of a full last wave, which its neighbourhood does not share.
double SizeRanges::expected_around(size_t size, const Config& config) const {
  const double own = expected(size, config), standard = expected(size, fallback_);
  double mean = own;
  for (const size_t other : adjacent_[size])
    if (const double scaled = expected(other, config) - expected(other, fallback_) + standard;
        std::isfinite(scaled - own))
      mean += kWeightOfAdjacent * (scaled - own) / static_cast<double>(adjacent_[size].size());
  return mean;
}

std::vector<double> SizeRanges::least_expected(std::span<const Config> configs) const {
  std::vector<double> least(sizes_.size(), HUGE_VAL);
  for (size_t size = 0; size < sizes_.size(); ++size)
    for (const Config& config : configs) least[size] = std::min(least[size], expected_around(size, config));
  return least;
}

std::vector<Config> SizeRanges::candidates() const {
  const bool is_timed = std::ranges::any_of(errors_, [](const Times& errors) { return !errors.empty(); });
  std::set<Config> all;
  for (const Times& times : is_timed ? errors_ : predicted_)
    for (const auto& [config, time] : times)
      if (!banned_.contains(config)) all.insert(config);
  return {all.begin(), all.end()};
}

std::vector<Config> SizeRanges::variants() const {
  std::vector<Config> chosen = {fallback_};
  for (const auto& [size, config] : settled_)
    if (std::ranges::count(chosen, config) == 0) chosen.push_back(config);
  const std::vector<Config> others = candidates();
  while (chosen.size() <= kMostVariants) {
    const std::vector<double> so_far = least_expected(chosen);
    std::pair<double, const Config*> best = {0, nullptr};
    for (const Config& config : others) {
      double in_all = 0, at_most = 0;
      for (size_t size = 0; size < sizes_.size(); ++size) {
        const double time = expected_around(size, config), gain = time < so_far[size] ? so_far[size] - time : 0;
        in_all += gain;
        at_most = std::max(at_most, gain);
      }
      if (at_most > kWorthVariant && in_all > best.first) best = {in_all, &config};
    }
    if (!best.second) break;
    chosen.push_back(*best.second);
  }
  return chosen;
}

/// How much faster than expected a configuration may be. It grows with the distance to the nearest timing of it.
double SizeRanges::doubt(size_t size, const Config& config) const {
  double nearest = kDoublingsToForget;
  for (size_t timed = 0; timed < sizes_.size(); ++timed)
    if (errors_[timed].contains(config)) nearest = std::min(nearest, distance(size, timed));
  return kDoubtOfModel * nearest / kDoublingsToForget;
}

std::vector<Config> SizeRanges::contenders(size_t size) const {
  std::vector<Config> chosen = variants();
  const double to_beat = least_expected(chosen)[size];
  const auto hope = [&](const Config& config) { return expected_around(size, config) - doubt(size, config); };
  std::erase_if(chosen, [&](const Config& config) { return expected_around(size, config) > to_beat + kDoubtOfModel; });
  std::multimap<double, Config> by_hope;
  for (const auto& [config, time] : predicted_[size])
    if (hope(config) < to_beat - kWorthVariant && std::ranges::count(chosen, config) == 0)
      by_hope.emplace(hope(config), config);
  for (size_t added = 0; const auto& [time, config] : by_hope)
    if (added++ < kMostChallengers) chosen.push_back(config);
  return chosen;
}

std::vector<Config> SizeRanges::choices() const {
  std::vector<Config> usable = variants();
  std::erase_if(usable, [&](const Config& config) { return config != fallback_ && banned_.contains(config); });
  const std::vector<double> least = least_expected(usable);
  std::vector<Config> chosen;
  for (size_t size = 0; size < sizes_.size(); ++size) {
    const auto is_near_best = [&](const Config& config) {
      return expected_around(size, config) <= least[size] + kWorthChange;
    };
    chosen.push_back(is_settled(size) ? settled_.at(size) : *std::ranges::find_if(usable, is_near_best));
  }
  return chosen;
}

std::vector<size_t> SizeRanges::borders() const {
  const std::vector<Config> chosen = choices();
  const auto [smallest, largest] = std::ranges::minmax_element(sizes_, {}, volume_of);
  std::vector<size_t> needed;
  for (size_t size = 0; size < sizes_.size(); ++size) {
    const auto differs = [&](size_t other) { return chosen[other] != chosen[size]; };
    if (sizes_[size] == *smallest || sizes_[size] == *largest || std::ranges::any_of(adjacent_[size], differs))
      needed.push_back(size);
  }
  return needed;
}

}  // namespace winnow
