#include "study/replaying.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "measure/replay.hpp"
#include "store/exchange.hpp"
#include "support/clock.hpp"
#include "support/parallel.hpp"
#include "tune/funnel.hpp"

namespace winnow {
namespace {

std::vector<Trial> rows_for(const Settings& settings, Reporter& reporter, const Study& study) {
  if (settings.replays.size() > 1) fail_usage("an imported space takes one recording", "give --replay once");
  if (!settings.replays.empty())
    return read_rows(settings.replays.front(), {study.kernel, study.parameters, study.workload}, reporter.sink());
  if (timings_of(study).empty())
    fail_input({}, fmt::format("the space of '{}' has no timings", study.kernel),
               "give them with --replay, tune a program on it with winnow app --space, or make it a source with winnow "
               "import -o FILE.cu");
  return timings_of(study);
}

/// Runs one search, and returns the recorded time of its winner, or nothing if that fails in the recording.
std::optional<double> time_of_winner(const Space& space, Search& search, const Plan& plan, StrategyOptions options,
                                     Replay& timings) {
  options.highest = search.highest();
  search.run(*make_planned(plan, options));
  const Config winner = search.conclude(space.defaults(), [](const Config&) { return true; }).config;
  const Trial timed = timings.evaluate({&winner, 1}, Fidelity::measured).front();
  return timed.ok() ? std::optional(timed.time_ms) : std::nullopt;
}

/// Runs the contest on the recorded `rows`. The `predictions` are all made beforehand, but those that a search asks for
/// still count against its budget.
Comparison compare(const Settings& settings, Reporter& reporter, const Subject& subject, const std::vector<Expr>& hints,
                   std::span<const Trial> rows, std::span<const Trial> predictions, const Contest& contest) {
  const std::vector<Trial> ranking = ranked(rows, Fidelity::measured);
  if (ranking.empty())
    fail_input({}, fmt::format("no row of '{}' has a time", subject.kernel), "record the space again");
  Replay model(predictions), timings(rows);
  auto [plan, options] = plan_for(settings, reporter, {subject.kernel, subject.space, true}, {.hints = hints});
  options.may_stop_early = false;  // Each search here has a budget, and spends it as `tune --budget` does.
  Comparison comparison{subject.kernel};
  for (const std::string& strategy : contest.strategies) {
    const bool is_baseline = contest.has_baseline && strategy == kBaseline;
    Plan own = is_baseline ? Plan() : plan;
    own.strategy = strategy;
    if (own.needs_model() && !subject.has_model) {
      reporter.report({Severity::note, {}, "what needs the model is left out where there is no kernel's source", {}});
      continue;
    }
    reporter.progress(
        fmt::format("{}: {}", subject.kernel, strategy),
        static_cast<double>(&strategy - contest.strategies.data()) / static_cast<double>(contest.strategies.size()));
    for (const int64_t measurements : contest.budgets) {
      Settings limited = settings;
      limited.budget = measurements;
      const StrategyOptions& given = is_baseline ? StrategyOptions() : options;
      const Ladder ladder{.predicted = own.needs_model() || measurements == 0 ? &model : nullptr,
                          .measured = measurements > 0 ? &timings : nullptr};
      std::vector<double>& fractions = comparison.fractions[{strategy, measurements}];
      fractions.resize(contest.seeds);
      parallel_for(contest.seeds, settings.jobs, [&](size_t seed) {
        Search search(subject.space, ladder, budget_of(limited), settings.seed + seed);
        const std::optional<double> time = time_of_winner(subject.space, search, own, given, timings);
        fractions[seed] = time ? ranking.front().time_ms / *time : 0;
      });
    }
  }
  return comparison;
}

}  // namespace

Result tune_imported(const Settings& settings, Reporter& reporter, Cache& cache, const Study& study) {
  const Stopwatch clock;
  if (settings.explorations > 0) fail_usage("an imported space has no smaller workload", "leave --explore out");
  Replay timings(rows_for(settings, reporter, study));
  const Space space = space_of(study);
  const Subject subject{study.kernel, space, false, study.workload};
  Search search(space, {.measured = &timings}, budget_of(settings), settings.seed);
  run_planned(settings, reporter, subject, {}, search);
  Result result = result_of(settings, subject, search, settings.gpus.empty() ? study.gpu : settings.gpus.front());
  result.study.device = study.device;
  result.search_seconds = clock.seconds();
  cache.put_study("", result.study);
  return result;
}

Comparison compare_on(const Settings& settings, Reporter& reporter, const Study& study, const Contest& contest) {
  const Space space = space_of(study);
  Comparison comparison =
      compare(settings, reporter, {study.kernel, space}, {}, rows_for(settings, reporter, study), {}, contest);
  comparison.gpu = study.gpu;
  return comparison;
}

Comparison compare_on(const Settings& settings, Reporter& reporter, Scenario& scenario, const fs::path& recording,
                      const Contest& contest) {
  const std::vector<Trial> rows = scenario.recorded_in(recording, reporter.sink());
  Plan plan = settings.plan;
  plan.strategy = std::ranges::count(contest.strategies, "model") > 0 ? "model" : "";
  std::vector<Config> configs;
  if (plan.needs_model()) std::ranges::transform(rows, std::back_inserter(configs), &Trial::config);
  reporter.progress("predicting " + scenario.label(), 0);
  return compare_on(settings, reporter, scenario, rows,
                    Predictor(scenario, reporter, settings.jobs).evaluate(configs, Fidelity::predicted), contest);
}

Comparison compare_on(const Settings& settings, Reporter& reporter, Scenario& scenario, std::span<const Trial> rows,
                      std::span<const Trial> predictions, const Contest& contest) {
  Comparison comparison =
      compare(settings, reporter, subject_of(scenario), hints_of(scenario), rows, predictions, contest);
  comparison.gpu = scenario.gpu.name;
  return comparison;
}

}  // namespace winnow
