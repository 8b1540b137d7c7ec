#include "pipeline/funnel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "measure/recording.hpp"
#include "pipeline/generation.hpp"
#include "pipeline/guarding.hpp"
#include "pipeline/measurer.hpp"
#include "support/clock.hpp"

namespace winnow {
namespace {

constexpr int64_t kDefaultBudget = 32, kDefaultCompileBudget = 192;
constexpr int kMostUncheckable = 8;

}  // namespace

Budget budget_of(const Settings& settings) {
  const bool whole = settings.strategy == "exhaustive";
  const bool by_time = settings.time_budget && !settings.budget;
  const int64_t measurements = settings.budget.value_or(whole || by_time ? kUnlimited : kDefaultBudget);
  return {measurements, settings.compile_budget.value_or(std::max(kDefaultCompileBudget, measurements)),
          settings.time_budget.value_or(Budget().seconds)};
}

StrategyOptions strategy_options(const Scenario& scenario, Fidelity highest) {
  const auto& [grid, block, shared] = scenario.kernel.geometry;
  const Bindings& scalars = scenario.workload.scalars;
  return {highest,
          {(block[0] * block[1] * block[2]).substitute(scalars),
           (grid[0] * grid[1] * grid[2] * block[0] * block[1] * block[2]).substitute(scalars)}};
}

Funnel::Funnel(std::unique_ptr<Scenario> scenario, const std::string& replay, int64_t kept_back)
    : scenario_(std::move(scenario)), predictor_(*scenario_) {
  Workbench& bench = scenario_->bench;
  Budget budget = budget_of(bench.settings());
  kept_back_ = std::min({kept_back, budget.measurements / 2, budget.compilations / 2});
  const bool present = bench.is_present(scenario_->gpu);
  if (!replay.empty())
    measurer_ = std::make_unique<Replay>(
        read_recording(replay, {scenario_->kernel.name, parameters_of(scenario_->kernel), scenario_->sizes()}));
  else if (present)
    measurer_ = std::make_unique<Measurer>(*scenario_, *bench.session());
  if (budget.measurements == 0) measurer_.reset();
  if (bench.session()) confirmer_ = std::make_unique<Confirmer>(*scenario_, *bench.session(), measurer_ != nullptr);
  const auto show = [this, budget](const Search& search) {
    const auto share = [&](int64_t done, int64_t limit) {
      return static_cast<double>(done) / std::max(1.0, std::min(static_cast<double>(limit), legal_.count));
    };
    const double compiled = share(search.compiled(), budget.compilations);
    const double done = search.measured() > 0 ? 0.5 + share(search.measured(), budget.measurements) / 2
                                              : compiled / (measurer_ ? 2 : 1);
    scenario_->bench.progress(
        fmt::format("{}: {} compiled, {} timed", scenario_->label(), search.compiled(), search.measured()), done);
  };
  legal_ = scenario_->legal.size();
  budget.measurements -= kept_back_;
  budget.compilations -= kept_back_;
  search_.emplace(scenario_->legal, Ladder{&predictor_, measurer_.get(), confirmer_.get()}, budget,
                  bench.settings().seed, show);
}

void Funnel::search() {
  const Stopwatch clock;
  const KernelSpec& kernel = scenario_->kernel;
  if (const Trial standing = predictor_.predict(default_config(kernel)).trial; !standing.ok())
    fail_input(
        kernel.sites.front().where,
        fmt::format("the default configuration of {} cannot be launched: {}", scenario_->label(), standing.detail),
        "correct the launch, or the workload's sizes");
  if (legal_.count == 0)
    fail_input(kernel.annotated,
               fmt::format("no configuration of {} is {}", scenario_->label(),
                           scenario_->allowed.size().count == 0 ? "allowed by the where clauses and assertions"
                                                                : "within the GPU's launch limits"),
               "loosen the clauses, or list other values");
  if (auto* live = dynamic_cast<Measurer*>(measurer_.get())) live->start();
  search_->run(*make_strategy(scenario_->bench.settings().strategy, strategy_options(*scenario_, search_->highest())));
  search_->extend(kept_back_, kept_back_);
  search_seconds_ = clock.seconds();
}

void Funnel::evaluate(const Config& config) {
  if (scenario_->legal.contains(config)) search_->evaluate({search_->highest(), {config}});
}

std::optional<Trial> Funnel::best_with(const Config& base) const {
  for (const Trial& trial : search_->ranking())
    if (base_of(scenario_->kernel, trial.config) == base) return trial;
  return std::nullopt;
}

bool Funnel::accepts_base(const Config& base) {
  Bindings values = bindings_of(scenario_->kernel, base);
  values.insert(scenario_->workload.scalars.begin(), scenario_->workload.scalars.end());
  if (!std::ranges::all_of(scenario_->kernel.constraints,
                           [&](const Expr& constraint) { return constraint.holds(values); }) ||
      !predictor_.predict(base).trial.ok())
    return false;
  if (!confirmer_) return true;
  return confirmer_->evaluate(std::vector{default_config(scenario_->kernel), base}, Fidelity::confirmed).back().ok() &&
         needs_no_guards(*scenario_, base, *confirmer_);
}

Result Funnel::conclude(const Config& base) {
  const Stopwatch clock;
  const KernelSpec& kernel = scenario_->kernel;
  const Settings& settings = scenario_->bench.settings();
  std::set<Config> uncheckable;
  Trial winner;
  Guards guards;
  do {
    const bool gives_up = uncheckable.size() >= kMostUncheckable;
    winner = search_->conclude(base, [&](const Config& config) {
      return !gives_up && base_of(kernel, config) == base && !uncheckable.contains(config);
    });
    guards = winner.config == base ? Guards() : guards_for(*scenario_, winner.config, confirmer_.get());
  } while (!can_be_checked(kernel, guards) && uncheckable.insert(winner.config).second);

  const Config defaults = default_config(kernel);
  const Trial* standing = search_->find(defaults);
  const bool is_default = winner.config == defaults;
  Selection best{settings.target,
                 lock_name_of(scenario_->source, settings.lock),
                 kernel.name,
                 scenario_->source.fingerprint(kernel),
                 scenario_->gpu.name,
                 scenario_->gpu.device,
                 scenario_->gpu.arch,
                 scenario_->sizes(),
                 bindings_of(kernel, winner.config)};
  best.source = is_default  ? Selection::Source::fallback
                : measurer_ ? Selection::Source::measured
                            : Selection::Source::predicted;
  best.timed = measurer_ != nullptr;
  best.verified = confirmer_ != nullptr;
  best.time_ms = winner.time_ms;
  best.default_ms = standing->time_ms;
  best.guards = std::move(guards);
  best.toolkit = scenario_->source.toolkit().version();
  return {std::move(best),
          parameters_of(kernel),
          defaults,
          scenario_->allowed.size(),
          legal_,
          search_->compiled(),
          search_->measured(),
          search_->trials(),
          predictor_.predict(winner.config).trial.detail,
          search_seconds_,
          clock.seconds()};
}

}  // namespace winnow
