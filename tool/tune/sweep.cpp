#include "tune/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace winnow {
namespace {

/// This many of the best configurations of each anchor are predicted at all sizes.
constexpr size_t kPredictedEverywhere = 16;
/// This many of the best configurations of each anchor are timed at all anchors.
constexpr size_t kTimedAtAnchors = 2;
/// After verification has turned this many variants down, the sizes that are left get the default.
constexpr int kMostBanned = 8;

/// A key that is equal for workloads which differ only in the scalars that have a range. It is empty if none has one.
std::string range_key(const WorkloadSpec& workload) {
  if (std::ranges::none_of(workload, &WorkloadItem::ranged)) return {};
  std::string key;
  for (const WorkloadItem& item : workload)
    key += fmt::format("{} {} {} {} {};", item.name, item.ranged ? "" : to_string(item.value), to_string(item.low),
                       to_string(item.high), item.other);
  return key;
}

std::vector<Config> best_of(Funnel& funnel, Fidelity fidelity, const Config& base, size_t count) {
  std::vector<Config> best;
  for (const Trial& trial : ranked(funnel.searched().trials(), fidelity))
    if (best.size() < count && base_of(funnel.scenario().kernel, trial.config) == base) best.push_back(trial.config);
  return best;
}

}  // namespace

std::vector<std::vector<size_t>> workloads_by_range(const KernelSpec& kernel) {
  std::vector<std::vector<size_t>> groups;
  std::map<std::string, size_t> by_key;
  for (size_t i = 0; i < kernel.workloads.size(); ++i) {
    const std::string key = range_key(kernel.workloads[i]);
    const size_t group = key.empty() ? groups.size() : by_key.try_emplace(key, groups.size()).first->second;
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(i);
  }
  return groups;
}

Sweep::Sweep(std::vector<std::unique_ptr<Funnel>> funnels) : funnels_(std::move(funnels)) {
  for (const WorkloadItem& item : funnels_.front()->scenario().spec)
    if (item.ranged) ranged_.insert(item.name);
  for (const std::unique_ptr<Funnel>& funnel : funnels_) {
    Point& size = sizes_.emplace_back();
    for (const std::string& name : ranged_)
      size.push_back(std::log2(funnel->scenario().workload.scalars.at(name).real()));
  }
  anchors_ = SizeRanges(sizes_, {}).anchors();
}

std::vector<Funnel*> Sweep::anchors() const {
  std::vector<Funnel*> some;
  some.reserve(anchors_.size());
  for (const size_t size : anchors_) some.push_back(funnels_[size].get());
  return some;
}

void Sweep::predict_everywhere(SizeRanges& ranges, const Config& base) {
  std::vector<Config> pool = {base};
  for (Funnel* anchor : anchors())
    for (const Fidelity fidelity : {Fidelity::predicted, Fidelity::measured})
      std::ranges::move(best_of(*anchor, fidelity, base, kPredictedEverywhere), std::back_inserter(pool));
  for (size_t size = 0; size < funnels_.size(); ++size) {
    funnels_[size]->require_searchable();
    ranges.tell(size, funnels_[size]->evaluate_beyond_budget(pool, Fidelity::predicted));
  }
}

/// Times a shortlist at the anchors, which corrects the model, and then each size's contenders, from the largest down.
/// A second pass, upwards, gives the variants that were found late their timings at the larger sizes.
void Sweep::time_contenders(SizeRanges& ranges, const Config& base) {
  const auto time = [&](size_t size, std::span<const Config> configs) {
    ranges.tell(size, funnels_[size]->evaluate_beyond_budget(configs, Fidelity::measured));
  };
  std::vector<Config> shortlist = ranges.variants();
  for (Funnel* anchor : anchors())
    std::ranges::move(best_of(*anchor, Fidelity::measured, base, kTimedAtAnchors), std::back_inserter(shortlist));
  for (const size_t size : anchors_) {
    // What the anchor's own search has timed costs nothing more.
    std::vector<Config> configs = best_of(*funnels_[size], Fidelity::measured, base, kPredictedEverywhere);
    configs.insert(configs.end(), shortlist.begin(), shortlist.end());
    time(size, configs);
  }
  for (size_t size = funnels_.size(); size-- > 0;) time(size, ranges.contenders(size));
  for (size_t size = 0; size < funnels_.size(); ++size) time(size, ranges.contenders(size));
}

/// Concludes the search at each border, and returns the results by size. A variant may be turned down there, or prove
/// no faster than the default. Either makes new borders, which are concluded in turn.
std::map<size_t, Result> Sweep::verify_borders(SizeRanges& ranges, const Config& base) {
  std::map<size_t, Result> results;
  for (int turned_down = 0;;) {
    std::vector<size_t> open = ranges.borders();
    std::erase_if(open, [&](size_t size) { return ranges.is_settled(size); });
    if (open.empty()) return results;
    const size_t size = open.back();
    const Config wanted = turned_down < kMostBanned ? ranges.choices()[size] : base;
    Funnel& funnel = *funnels_[size];
    funnel.evaluate_beyond_budget(std::vector{base, wanted}, funnel.searched().highest());
    Result result = funnel.conclude(base, wanted);
    if (const Trial* outcome = funnel.searched().find(wanted); wanted != base && outcome && !outcome->ok()) {
      ranges.ban(wanted);
      ++turned_down;
      continue;
    }
    ranges.settle(size, *result.study.winner);
    results.emplace(size, std::move(result));
  }
}

std::string Sweep::range_served(std::span<const Config> choices, size_t size) const {
  if (ranged_.size() > 1) return "serves the sizes that are nearer to it than to another entry";
  const std::string& name = *ranged_.begin();
  const auto value = [&](size_t at) { return funnels_[at]->scenario().workload.scalars.at(name).real(); };
  size_t first = size, last = size;
  while (first > 0 && choices[first - 1] == choices[size]) --first;
  while (last + 1 < choices.size() && choices[last + 1] == choices[size]) ++last;
  // A change lies at the geometric mean of the sizes beside it.
  const size_t before = first > 0 ? first - 1 : first, after = std::min(last + 1, choices.size() - 1);
  return fmt::format("serves {} from about {:.0f} to {:.0f}", name, std::sqrt(value(first) * value(before)),
                     std::sqrt(value(last) * value(after)));
}

std::vector<Result> Sweep::conclude(const Config& base) {
  if (funnels_.size() == 1) return {funnels_.front()->conclude(base)};
  SizeRanges ranges(sizes_, base);
  predict_everywhere(ranges, base);
  if (funnels_.front()->searched().highest() == Fidelity::measured) time_contenders(ranges, base);
  std::vector<Result> results;
  for (auto& [size, result] : verify_borders(ranges, base)) {
    result.study.remarks.insert(result.study.remarks.begin(), range_served(ranges.choices(), size));
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace winnow
