#include "pipeline/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/generation.hpp"
#include "pipeline/joint.hpp"
#include "pipeline/upgrade.hpp"

namespace winnow {
namespace {

/// A fixed value must gain this share in geometric mean to replace the default.
constexpr double kLeastFixedGain = 0.01;

using Funnels = std::vector<std::unique_ptr<Funnel>>;

/// A fixed tunable changes host code, which no check of the kernel sees.
void note_withheld(Workbench& bench, const KernelSpec& kernel, const Config& fastest, double speedup) {
  const Config permitted = with_permitted_values(kernel, fastest);
  for (size_t i = 0; i < fastest.size(); ++i)
    if (const Tunable& tunable = kernel.tunables[i]; fastest[i] != permitted[i])
      bench.report(
          {Severity::note, tunable.escape->where,
           fmt::format(
               "with {}={}, '{}' would be {:.2f}x as fast, but more than that kernel depends on it, so it stays {}",
               tunable.name, fastest[i], kernel.name, speedup, tunable.default_value),
           ways_to_change(tunable)});
}

/// The values of the fixed tunables: the best in geometric mean over all scenarios that all of them accept.
Config choose_base(Workbench& bench, const KernelSpec& kernel, const Funnels& funnels) {
  Config defaults = default_config(kernel);
  std::map<Config, Config> proposed = {{defaults, defaults}};
  for (const auto& funnel : funnels)
    for (const Trial& trial : funnel->searched().ranking())
      proposed.try_emplace(base_of(kernel, trial.config), trial.config);
  // Each scenario's favourite is tried in the others, as far as the budget goes.
  for (const auto& owner : proposed.size() > 1 ? std::span(funnels) : std::span(funnels).first(0))
    if (const std::vector<Trial> ranking = owner->searched().ranking(); !ranking.empty())
      for (const auto& other : funnels)
        if (!other->best_with(base_of(kernel, ranking.front().config))) other->evaluate(ranking.front().config);
  std::vector<std::pair<double, Config>> scored;
  for (const auto& [base, config] : proposed) {
    double mean = base == defaults ? -kLeastFixedGain : 0;
    for (const auto& funnel : funnels) {
      const std::optional<Trial> best = funnel->best_with(base);
      mean += best ? std::log(best->time_ms) / static_cast<double>(funnels.size()) : HUGE_VAL;
    }
    if (!std::isinf(mean)) scored.emplace_back(mean, base);
  }
  std::ranges::sort(scored);
  const auto is_accepted = [&](const std::pair<double, Config>& one) {
    const auto accepts = [&](const auto& funnel) { return funnel->accepts_base(one.second); };
    return one.second == defaults ||
           (with_permitted_values(kernel, one.second) == one.second && std::ranges::all_of(funnels, accepts));
  };
  const auto chosen = std::ranges::find_if(scored, is_accepted);
  if (chosen == scored.end()) return defaults;
  const auto& [least, fastest] = scored.front();
  note_withheld(bench, kernel, fastest,
                std::exp(chosen->first - least + (chosen->second == defaults ? kLeastFixedGain : 0)));
  return chosen->second;
}

class Tuner {
 public:
  Tuner(Workbench& bench, Source& source, Retune retune)
      : bench_(bench), settings_(bench.settings()), source_(source), retune_(retune) {}

  void run(size_t index, const std::vector<model::Gpu>& gpus, const ResultSink& done) {
    for (const model::Gpu& gpu : retune_ == Retune::what_is_needed ? gpus : std::vector<model::Gpu>())
      upgrade_entries(bench_, source_, index, gpu);
    const std::vector<Selection> entries = read_lock(settings_.lock).entries;
    const KernelSpec& kernel = source_.analysis().kernels[index];
    if (retune_ == Retune::everything) required_workloads(kernel);
    std::vector<size_t> wanted;
    for (size_t g = 0; g < gpus.size(); ++g)
      if (retune_ == Retune::everything || is_needed(index, gpus[g], entries)) wanted.push_back(g);

    // One value serves the whole build, so the entries that stay decide the fixed tunables.
    std::optional<Config> pinned;
    for (const Selection& entry : entries) {
      const bool replaced = std::ranges::any_of(wanted, [&](size_t g) { return gpus[g].name == entry.gpu; });
      if (!replaced && entry.verified && is_fresh(entry, source_, index)) pinned = base_in(kernel, entry);
    }
    const bool has_fixed =
        std::ranges::any_of(kernel.tunables, [](const Tunable& tunable) { return tunable.escape && !tunable.held; });
    const bool withholds = std::ranges::any_of(
        kernel.tunables, [](const Tunable& tunable) { return tunable.escape && !tunable.held && !tunable.permitted; });
    const size_t for_others = wanted.size() * kernel.workloads.size() - 1;
    const auto kept_back =
        static_cast<int64_t>(has_fixed && !pinned ? for_others + (withholds ? kRetriedWithoutFixed : 0) : 0);
    Funnels funnels;
    for (const size_t g : wanted)
      for (size_t workload = 0; workload < kernel.workloads.size(); ++workload) {
        funnels.push_back(funnel_for(index, gpus, g, workload, pinned, kept_back));
        funnels.back()->search();
      }
    if (!funnels.empty()) conclude(kernel, funnels, pinned ? *pinned : choose_base(bench_, kernel, funnels), done);
  }

  // Fixed tunables keep their defaults here, since they are chosen across workloads and GPUs.
  void run_jointly(std::span<const size_t> indices, const std::vector<model::Gpu>& gpus, const ResultSink& done) {
    const std::vector<KernelSpec>& kernels = source_.analysis().kernels;
    const size_t workloads = required_workloads(kernels[indices.front()]).size();
    for (const size_t index : indices)
      if (required_workloads(kernels[index]).size() != workloads)
        fail_input(kernels[index].annotated, "kernels that are tuned jointly need equally many workloads",
                   "give each the same sizes, in the same order");
    std::map<size_t, Funnels> funnels;
    for (size_t g = 0; g < gpus.size(); ++g)
      for (size_t workload = 0; workload < workloads; ++workload) {
        std::vector<Funnel*> together;
        for (const size_t index : indices)
          together.push_back(funnels[index]
                                 .emplace_back(funnel_for(index, gpus, g, workload, default_config(kernels[index]), 0))
                                 .get());
        const Result joint = search_jointly(bench_, together);
        bench_.cache().put_study(source_.options().file, joint.study);
        done(joint);
      }
    for (const size_t index : indices) conclude(kernels[index], funnels[index], default_config(kernels[index]), done);
  }

 private:
  std::unique_ptr<Funnel> funnel_for(size_t index, const std::vector<model::Gpu>& gpus, size_t g, size_t workload,
                                     const std::optional<Config>& pinned, int64_t kept_back) {
    return std::make_unique<Funnel>(std::make_unique<Scenario>(bench_, source_, index, gpus[g], workload,
                                                               pins(source_.analysis().kernels[index], pinned)),
                                    settings_.replay_for(g), kept_back);
  }

  void conclude(const KernelSpec& kernel, const Funnels& funnels, const Config& base, const ResultSink& done) {
    std::vector<Selection> winners;
    for (const auto& funnel : funnels) {
      const Result result = funnel->conclude(base);
      winners.push_back(result.best);
      winners.insert(winners.end(), result.candidates.begin(), result.candidates.end());
      bench_.cache().put_study(fmt::format("{} {}", source_.options().file, kernel.sites.front().configuration),
                               result.study);
      done(result);
    }
    update_lock(settings_.lock, retune_ == Retune::everything ? LockTime::now : LockTime::unchanged,
                [&](Lock& stored) { merge(kernel, winners, stored.entries); });
  }

  static Config base_in(const KernelSpec& kernel, const Selection& entry) {
    Config config = default_config(kernel);
    for (size_t i = 0; i < config.size(); ++i)
      if (const auto value = entry.config.find(kernel.tunables[i].name); value != entry.config.end())
        config[i] = value->second.integer();
    return base_of(kernel, with_permitted_values(kernel, config));
  }

  static std::vector<Expr> pins(const KernelSpec& kernel, const std::optional<Config>& base) {
    std::vector<Expr> constraints;
    for (size_t i = 0; base && i < base->size(); ++i)
      if (kernel.tunables[i].escape) constraints.push_back(equals(Expr::name(kernel.tunables[i].name), (*base)[i]));
    return constraints;
  }

  bool is_needed(size_t index, const model::Gpu& gpu, const std::vector<Selection>& entries) {
    const GpuGroup *workers = bench_.workers_on(gpu), *verifier = bench_.verifier_for(gpu);
    const bool can_time = !settings_.replays.empty() || (workers && settings_.budget != 0);
    bool fresh = false, improvable = false, timed_before = false, timed = false, has_candidates = false;
    for (const Selection& entry : entries) {
      if (entry.gpu != gpu.name) continue;
      const bool own = is_fresh(entry, source_, index);
      fresh = fresh || own;
      timed = timed || (own && entry.timed);
      has_candidates = has_candidates || (own && entry.candidate);
      improvable =
          improvable ||
          (own && (entry.timed ? !entry.verified && workers && verifier : can_time || (!entry.verified && verifier)));
      timed_before =
          timed_before || (entry.timed && is_about(entry, source_, settings_, source_.analysis().kernels[index].name) &&
                           is_stale(entry, source_, settings_));
    }
    improvable = improvable || (settings_.candidates > 0 && !has_candidates && (can_time || !timed));
    return fresh ? improvable : can_time || !timed_before;
  }

  /// A prediction never takes the place of a measurement, nor a recorded time that of a verified one.
  void merge(const KernelSpec& kernel, const std::vector<Selection>& winners, std::vector<Selection>& stored) {
    std::map<std::string, std::vector<Selection>> by_gpu;
    for (const Selection& winner : winners) by_gpu[winner.gpu].push_back(winner);
    for (const auto& [gpu, own] : by_gpu) {
      const Selection& first = own.front();
      const auto replaces = [&](const Selection& entry) {
        if (entry.gpu != first.gpu || entry.kernel != first.kernel) return false;
        return entry.fingerprint == first.fingerprint ||
               (lacks_envelope(entry) && entry.fingerprint.code == first.fingerprint.code) ||
               is_stale(entry, source_, settings_);
      };
      const auto outranks = [&](const Selection& entry) {
        return replaces(entry) && entry.timed && (!first.timed || (entry.verified && !first.verified));
      };
      if (std::ranges::any_of(stored, outranks)) {
        bench_.report({Severity::note, kernel.annotated,
                       fmt::format("the lock file keeps its measured entry for '{}' on {}", kernel.name, gpu),
                       "to replace it, tune on that GPU, or remove the entry"});
        continue;
      }
      std::erase_if(stored, replaces);
      stored.insert(stored.end(), own.begin(), own.end());
    }
  }

  Workbench& bench_;
  const Settings& settings_;
  Source& source_;
  Retune retune_;
};

}  // namespace

std::vector<model::Gpu> chosen_gpus(Workbench& bench) {
  const Settings& settings = bench.settings();
  bench.look_for_gpus();
  if (settings.measure == Settings::Measure::local) bench.required_gpu();
  std::vector<model::Gpu> gpus;
  for (const std::string& name : settings.gpus) {
    model::Gpu gpu = name == "local" ? describe_device(bench.required_gpu().device()) : find_gpu(name);
    if (settings.measure == Settings::Measure::local && !bench.workers_on(gpu))
      fail_environment(
          fmt::format("cannot measure for {}: the GPU here is {}", gpu.name, bench.required_gpu().device().name),
          "leave --measure out, and the model chooses for the GPUs that are absent");
    if (std::ranges::find(gpus, gpu.name, &model::Gpu::name) == gpus.end()) gpus.push_back(std::move(gpu));
  }
  if (gpus.empty()) gpus = bench.describe_present();
  if (settings.replays.size() > 1 && settings.replays.size() != gpus.size())
    fail_usage("there are several recordings, but not one for each GPU",
               "give each --gpu its --replay, in the same order");
  return gpus;
}

void tune_kernel(Workbench& bench, Source& source, size_t kernel_index, const std::vector<model::Gpu>& gpus,
                 Retune retune, const ResultSink& done) {
  Tuner(bench, source, retune).run(kernel_index, gpus, done);
}

void tune_jointly(Workbench& bench, Source& source, std::span<const size_t> kernels,
                  const std::vector<model::Gpu>& gpus, const ResultSink& done) {
  if (!kernels.empty()) Tuner(bench, source, Retune::everything).run_jointly(kernels, gpus, done);
}

}  // namespace winnow
