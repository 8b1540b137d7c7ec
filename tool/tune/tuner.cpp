#include "tune/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support/recovery.hpp"
#include "tune/joint.hpp"
#include "tune/upgrade.hpp"

namespace winnow {
namespace {

/// A fixed value must gain this share in geometric mean to replace the default.
constexpr double kLeastFixedGain = 0.01;

using Funnels = std::vector<Funnel*>;

/// Notes each fixed tunable that keeps its default although `fastest` has another value. Such a value changes host
/// code, which no check of the kernel sees, so it needs the user's permission.
void note_withheld(Reporter& reporter, const KernelSpec& kernel, const Config& fastest, double speedup) {
  const Config permitted = with_permitted_values(kernel, fastest);
  for (size_t i = 0; i < fastest.size(); ++i)
    if (const Tunable& tunable = kernel.tunables[i]; fastest[i] != permitted[i])
      reporter.report(
          {Severity::note, tunable.escape->where,
           fmt::format(
               "with {}={}, '{}' would be {:.2f}x as fast, but more than that kernel depends on it, so it stays {}",
               tunable.name, fastest[i], kernel.name, speedup, tunable.default_value),
           ways_to_change(tunable)});
}

/// Evaluates each funnel's fastest configuration in the funnels that have no trial with its fixed values, as far as
/// their budgets go.
void try_winners_everywhere(const KernelSpec& kernel, const Funnels& funnels) {
  for (Funnel* funnel : funnels) {
    const std::vector<Trial> ranking = funnel->searched().ranking();
    if (ranking.empty()) continue;
    const Config& winner = ranking.front().config;
    for (Funnel* other : funnels)
      if (!other->best_with(base_of(kernel, winner))) other->evaluate(winner);
  }
}

struct ScoredBase {
  double score = 0;  ///< The mean logarithm of the best time in each scenario. The defaults get a head start.
  Config base;
};

/// Those of `bases` that have a good trial in every funnel, the best first.
std::vector<ScoredBase> ranked_bases(const std::set<Config>& bases, const Config& defaults, const Funnels& funnels) {
  std::vector<ScoredBase> ranking;
  for (const Config& base : bases) {
    double score = base == defaults ? -kLeastFixedGain : 0;
    for (const Funnel* funnel : funnels) {
      const std::optional<Trial> best = funnel->best_with(base);
      score += best ? std::log(best->time_ms) / static_cast<double>(funnels.size()) : HUGE_VAL;
    }
    if (!std::isinf(score)) ranking.push_back({score, base});
  }
  std::ranges::sort(ranking, {}, [](const ScoredBase& one) { return std::tie(one.score, one.base); });
  return ranking;
}

/// Chooses the values of the fixed tunables: the fastest, in geometric mean over all scenarios, that the user permits
/// and that every scenario accepts.
Config choose_base(Reporter& reporter, const KernelSpec& kernel, const Funnels& funnels) {
  Config defaults = default_config(kernel);
  std::set<Config> bases = {defaults};
  for (Funnel* funnel : funnels)
    for (const Trial& trial : funnel->searched().ranking()) bases.insert(base_of(kernel, trial.config));
  if (bases.size() > 1) try_winners_everywhere(kernel, funnels);

  const std::vector<ScoredBase> ranking = ranked_bases(bases, defaults, funnels);
  const auto is_accepted = [&](const Config& base) {
    if (base == defaults) return true;
    if (with_permitted_values(kernel, base) != base) return false;
    return std::ranges::all_of(funnels, [&](Funnel* funnel) { return funnel->accepts_base(base); });
  };
  const auto chosen = std::ranges::find_if(ranking, is_accepted, &ScoredBase::base);
  if (chosen == ranking.end()) return defaults;
  const ScoredBase& fastest = ranking.front();
  const double head_start = chosen->base == defaults ? kLeastFixedGain : 0;
  note_withheld(reporter, kernel, fastest.base, std::exp(chosen->score - fastest.score + head_start));
  return chosen->base;
}

/// Constraints that hold each fixed tunable at its value in `base`. There are none without a `base`.
std::vector<Expr> pins(const KernelSpec& kernel, const std::optional<Config>& base) {
  std::vector<Expr> constraints;
  for (size_t i = 0; base && i < base->size(); ++i)
    if (kernel.tunables[i].escape) constraints.push_back(equals(Expr::name(kernel.tunables[i].name), (*base)[i]));
  return constraints;
}

/// The evaluations that each of `searches` saves for choosing the values of fixed tunables.
int64_t kept_for_fixed_values(const KernelSpec& kernel, size_t searches) {
  const auto is_open = [](const Tunable& tunable) { return tunable.escape && !tunable.held; };
  const auto is_withheld = [&](const Tunable& tunable) { return is_open(tunable) && !tunable.permitted; };
  if (std::ranges::none_of(kernel.tunables, is_open)) return 0;
  const size_t winners_of_others = searches - 1;
  const size_t retries = std::ranges::any_of(kernel.tunables, is_withheld) ? kRetriedWithoutFixed : 0;
  return static_cast<int64_t>(winners_of_others + retries);
}

}  // namespace

Tuner::Tuner(const Settings& settings, Reporter& reporter, Cache& cache, Compilers& compilers, GpuPool& pool,
             ResultSink done)
    : settings_(settings),
      reporter_(reporter),
      cache_(cache),
      compilers_(compilers),
      pool_(pool),
      done_(std::move(done)) {}

std::future<void> Tuner::warm_up(const Toolkit& toolkit, const std::vector<model::Gpu>& gpus) {
  GpuGroup* workers = gpus.empty() ? nullptr : pool_.verifier_for(gpus.front());
  if (!workers) return {};
  return std::async(std::launch::async, [workers, &nvrtc = compilers_.nvrtc(toolkit)] {
    workers->establish(std::make_shared<GpuSession::Setting>(
        GpuSession::Setting{prepared_for_worker(nvrtc, workers->device().arch, {}), {}}));
  });
}

std::vector<Refusal> Tuner::tune(Source& source, std::span<const size_t> kernels, const std::vector<model::Gpu>& gpus,
                                 Retune retune) {
  std::vector<Refusal> refusals;
  for (const size_t index : kernels) {
    const KernelSpec& kernel = source.analysis().kernels[index];
    try {
      const RecoverableTask task(fmt::format("tuning kernel number {} of this file", index + 1), kernel.where);
      tune_kernel(source, index, gpus, retune);
    } catch (const Unsupported& unsupported) {
      refusals.push_back({fmt::format("'{}'", kernel.name), unsupported.diagnostic()});
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      refusals.push_back({fmt::format("'{}'", kernel.name), {Severity::error, kernel.where, error.what(), {}}});
    }
  }
  return refusals;
}

Means Tuner::means_for(const model::Gpu& gpu) {
  const bool is_present = pool_.workers_on(gpu) != nullptr;
  return {.can_time = !settings_.replays.empty() || (is_present && settings_.budget != 0),
          .can_verify = pool_.verifier_for(gpu) != nullptr,
          .is_present = is_present,
          .wants_candidates = settings_.candidates > 0,
          .meters_energy = settings_.saves_energy && is_present && settings_.replays.empty() && settings_.budget != 0 &&
                           pool_.verifier_for(gpu) != nullptr};
}

void Tuner::tune_kernel(Source& source, size_t index, const std::vector<model::Gpu>& gpus, Retune retune) {
  const KernelSpec& kernel = source.analysis().kernels[index];
  if (retune == Retune::everything) required_workloads(kernel);
  if (retune == Retune::what_is_needed)
    for (const model::Gpu& gpu : gpus)
      if (GpuGroup* workers = pool_.verifier_for(gpu))
        upgrade_entries(settings_, reporter_, compilers_, *workers, source, index, gpu);
  const std::vector<Selection> entries = read_lock(settings_.lock).entries;
  const EntryRules rules = source.rules();
  std::vector<size_t> wanted;
  for (size_t g = 0; g < gpus.size(); ++g)
    if (retune == Retune::everything || rules.needs_search(index, gpus[g].name, entries, means_for(gpus[g])))
      wanted.push_back(g);

  // One value serves the whole build, so the entries that stay decide the fixed tunables.
  std::optional<Config> pinned;
  for (const Selection& entry : entries) {
    const bool replaced = std::ranges::any_of(wanted, [&](size_t g) { return gpus[g].name == entry.gpu; });
    if (!replaced && entry.verified && rules.is_fresh(entry, index)) pinned = base_in(entry, kernel);
  }
  const int64_t kept_back = pinned ? 0 : kept_for_fixed_values(kernel, wanted.size() * kernel.workloads.size());
  std::vector<Sweep> sweeps;
  Funnels searched;
  for (const size_t g : wanted)
    for (const std::vector<size_t>& workloads : workloads_by_range(kernel)) {
      std::vector<std::unique_ptr<Funnel>> funnels;
      funnels.reserve(workloads.size());
      for (const size_t workload : workloads)
        funnels.push_back(funnel_for(source, index, gpus, g, workload, pinned, kept_back));
      const Sweep& sweep = sweeps.emplace_back(std::move(funnels));
      for (Funnel* anchor : sweep.anchors()) {
        anchor->search();
        searched.push_back(anchor);
      }
    }
  if (sweeps.empty()) return;
  const Config base = pinned ? *pinned : choose_base(reporter_, kernel, searched);
  conclude(source, kernel, sweeps, base, retune);
}

// Fixed tunables keep their defaults here, since they are chosen across workloads and GPUs.
void Tuner::tune_jointly(Source& source, std::span<const size_t> indices, const std::vector<model::Gpu>& gpus) {
  if (indices.empty()) return;
  const std::vector<KernelSpec>& kernels = source.analysis().kernels;
  const size_t workloads = required_workloads(kernels[indices.front()]).size();
  for (const size_t index : indices)
    if (required_workloads(kernels[index]).size() != workloads)
      fail_input(kernels[index].annotated, "kernels that are tuned jointly need equally many workloads",
                 "give each the same sizes, in the same order");
  std::map<size_t, std::vector<Sweep>> sweeps;
  for (size_t g = 0; g < gpus.size(); ++g)
    for (size_t workload = 0; workload < workloads; ++workload) {
      Funnels together;
      for (const size_t index : indices) {
        std::vector<std::unique_ptr<Funnel>> alone;
        alone.push_back(funnel_for(source, index, gpus, g, workload, default_config(kernels[index]), 0));
        together.push_back(alone.front().get());
        sweeps[index].emplace_back(std::move(alone));
      }
      const Result joint = search_jointly(settings_, reporter_, together);
      cache_.put_study(source.options().file, joint.study);
      done_(joint);
    }
  for (const size_t index : indices)
    conclude(source, kernels[index], sweeps[index], default_config(kernels[index]), Retune::everything);
}

std::unique_ptr<Funnel> Tuner::funnel_for(Source& source, size_t index, const std::vector<model::Gpu>& gpus, size_t g,
                                          size_t workload, const std::optional<Config>& pinned, int64_t kept_back) {
  auto scenario = std::make_unique<Scenario>(compilers_, source, index, gpus[g], workload,
                                             pins(source.analysis().kernels[index], pinned));
  const Funnel::Machines machines{pool_.workers_on(gpus[g]), pool_.verifier_for(gpus[g]), settings_.replay_for(g)};
  return std::make_unique<Funnel>(settings_, reporter_, cache_, std::move(scenario), machines, kept_back);
}

void Tuner::conclude(Source& source, const KernelSpec& kernel, std::span<Sweep> sweeps, const Config& base,
                     Retune retune) {
  std::map<std::string, std::vector<Selection>> by_gpu;
  for (Sweep& sweep : sweeps)
    for (const Result& result : sweep.conclude(base)) {
      std::vector<Selection>& results = by_gpu[result.best.gpu];
      results.push_back(result.best);
      results.insert(results.end(), result.candidates.begin(), result.candidates.end());
      cache_.put_study(fmt::format("{} {}", source.options().file, kernel.sites.front().configuration), result.study);
      done_(result);
    }
  update_lock(settings_.lock, retune == Retune::everything ? LockTime::now : LockTime::unchanged, [&](Lock& stored) {
    for (const auto& [gpu, results] : by_gpu)
      if (!source.rules().merge(results, stored.entries))
        reporter_.report({Severity::note, kernel.annotated,
                          fmt::format("the lock file keeps its measured entry for '{}' on {}", kernel.name, gpu),
                          "to replace it, tune on that GPU, or remove the entry"});
  });
}

}  // namespace winnow
