#include "pipeline/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/generation.hpp"

namespace winnow {
namespace {

/// A fixed value must gain this share in geometric mean to replace the default.
constexpr double kLeastFixedGain = 0.01;

using Funnels = std::vector<std::unique_ptr<Funnel>>;

/// The values of the fixed tunables: the best in geometric mean over all scenarios that all of them accept.
Config choose_base(const KernelSpec& kernel, const Funnels& funnels) {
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
  for (const auto& [mean, base] : scored)
    if (base == defaults || std::ranges::all_of(funnels, [&candidate = base](const auto& funnel) {
          return funnel->accepts_base(candidate);
        }))
      return base;
  return defaults;
}

class Tuner {
 public:
  Tuner(Workbench& bench, Source& source, Retune retune)
      : bench_(bench), settings_(bench.settings()), source_(source), retune_(retune) {}

  void run(size_t index, const std::vector<model::Gpu>& gpus, const ResultSink& done) {
    const std::vector<Selection> entries = read_lock(settings_.lock);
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
    const auto kept_back = static_cast<int64_t>(has_fixed && !pinned ? wanted.size() * kernel.workloads.size() - 1 : 0);
    Funnels funnels;
    for (const size_t g : wanted)
      for (size_t workload = 0; workload < kernel.workloads.size(); ++workload) {
        const std::string replay =
            settings_.replays.empty() ? "" : settings_.replays[settings_.replays.size() == 1 ? 0 : g];
        funnels.push_back(std::make_unique<Funnel>(
            std::make_unique<Scenario>(bench_, source_, index, gpus[g], workload, pins(kernel, pinned)), replay,
            kept_back));
        funnels.back()->search();
      }
    if (funnels.empty()) return;
    const Config base = pinned ? *pinned : choose_base(kernel, funnels);
    std::vector<Selection> winners;
    for (const auto& funnel : funnels) {
      const Result result = funnel->conclude(base);
      winners.push_back(result.best);
      done(result);
    }
    update_lock(settings_.lock, retune_ == Retune::everything ? LockTime::now : LockTime::unchanged,
                [&](std::vector<Selection>& stored) { merge(kernel, winners, stored); });
  }

 private:
  static Config base_in(const KernelSpec& kernel, const Selection& entry) {
    Config config = default_config(kernel);
    for (size_t i = 0; i < config.size(); ++i)
      if (const auto value = entry.config.find(kernel.tunables[i].name); value != entry.config.end())
        config[i] = value->second.integer();
    return base_of(kernel, config);
  }

  static std::vector<Expr> pins(const KernelSpec& kernel, const std::optional<Config>& base) {
    std::vector<Expr> constraints;
    for (size_t i = 0; base && i < base->size(); ++i)
      if (kernel.tunables[i].escape) constraints.push_back(equals(Expr::name(kernel.tunables[i].name), (*base)[i]));
    return constraints;
  }

  bool is_needed(size_t index, const model::Gpu& gpu, const std::vector<Selection>& entries) {
    const bool can_time = !settings_.replays.empty() || (bench_.is_present(gpu) && settings_.budget != 0);
    bool fresh = false, improvable = false, timed_before = false;
    for (const Selection& entry : entries) {
      if (entry.gpu != gpu.name) continue;
      const bool own = is_fresh(entry, source_, index);
      fresh = fresh || own;
      improvable = improvable || (own && (entry.timed ? !entry.verified && bench_.is_present(gpu)
                                                      : can_time || (!entry.verified && bench_.session())));
      timed_before =
          timed_before || (entry.timed && is_about(entry, source_, settings_, source_.analysis().kernels[index].name) &&
                           is_stale(entry, source_, settings_));
    }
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
        return entry.fingerprint == first.fingerprint || is_stale(entry, source_, settings_);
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
  bench.look_for_gpu();
  if (settings.measure == Settings::Measure::local) bench.required_session();
  std::vector<model::Gpu> gpus;
  for (const std::string& name : settings.gpus) {
    model::Gpu gpu = name == "local" ? describe_device(*bench.required_session().device()) : find_gpu(name);
    if (settings.measure == Settings::Measure::local && !bench.is_present(gpu))
      fail_environment(
          fmt::format("cannot measure for {}: the GPU here is {}", gpu.name, bench.session()->device()->name),
          "leave --measure out, and the model chooses for the GPUs that are absent");
    if (std::ranges::find(gpus, gpu.name, &model::Gpu::name) == gpus.end()) gpus.push_back(std::move(gpu));
  }
  if (gpus.empty() && bench.session()) gpus.push_back(describe_device(*bench.session()->device()));
  if (settings.replays.size() > 1 && settings.replays.size() != gpus.size())
    fail_usage("there are several recordings, but not one for each GPU",
               "give each --gpu its --replay, in the same order");
  return gpus;
}

void tune_kernel(Workbench& bench, Source& source, size_t kernel_index, const std::vector<model::Gpu>& gpus,
                 Retune retune, const ResultSink& done) {
  Tuner(bench, source, retune).run(kernel_index, gpus, done);
}

}  // namespace winnow
