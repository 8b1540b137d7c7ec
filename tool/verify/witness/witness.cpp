#include "verify/witness/witness.hpp"

#include "verify/witness/differences.hpp"
#include "verify/witness/left_out.hpp"

namespace winnow::witness {
namespace {

/// A run has ended with ease if the limit on work would have allowed this many of it.
constexpr int64_t kEase = 32;

struct Runs {
  std::unique_ptr<Run> standard;
  std::unique_ptr<Run> variant;  ///< Null if the default has stopped, so that there was no use in running it.

  bool wraps_alone() const { return variant && variant->wraps && !standard->wraps; }
};

/// Both runs need the same hints, so the default runs again if the variant adds to them.
Runs run_both(const Launch& standard, const Launch& variant, const Workload& workload, const RunOptions& options,
              Hints& hints) {
  while (true) {
    Runs runs{run_launch(standard, workload, options, hints, 1)};
    const std::optional<Stop>& stop = runs.standard->stop;
    if (stop && (options.whole_grid || stop->kind != Stop::Kind::too_long)) return runs;
    const Hints before = hints;
    RunOptions marking = options;
    if (options.whole_grid) marking.marker = marker_of_last_inputs(*runs.standard, workload);
    runs.variant = run_launch(variant, workload, marking, hints, 2);
    if (hints == before) return runs;
  }
}

/// The finding if either run has stopped early or raced. None if their results can be compared.
std::optional<Finding> finding_from_conduct(const Runs& runs) {
  using Kind = Finding::Kind;
  const std::optional<Stop>& failure = runs.standard->stop;
  const auto& hazards = runs.standard->memory.hazards();
  if (failure && failure->kind == Stop::Kind::fault) return Finding{Kind::default_fails, failure->text};
  if (failure && failure->kind == Stop::Kind::unknown) return Finding{Kind::unknown, failure->text};
  if (!hazards.front().empty()) return Finding{Kind::default_fails, hazards.front()};
  if (!runs.variant) return Finding{Kind::too_large};

  const std::optional<Stop>& stop = runs.variant->stop;
  if (stop && stop->kind == Stop::Kind::fault)
    return Finding{.kind = Kind::differs, .detail = stop->text, .strays = true};
  // A default that was cut short may have the milder hazards too, further on.
  for (size_t kind = 0; kind < (failure ? 1 : kHazards); ++kind)
    if (const std::string& hazard = runs.variant->memory.hazards()[kind]; !hazard.empty() && hazards[kind].empty())
      return Finding{Kind::differs, hazard};
  if (stop && stop->kind == Stop::Kind::unknown) return Finding{Kind::unknown, stop->text};
  return stop || failure ? std::optional(Finding{Kind::too_large}) : std::nullopt;
}

Finding finding_from(const std::vector<Difference>& found) {
  if (found.empty()) return {};
  const auto definite =
      std::ranges::find_if(found, [](const Difference& one) { return one.kind != Difference::Kind::symbolic_value; });
  return definite != found.end() ? Finding{Finding::Kind::differs, definite->text}
                                 : Finding{Finding::Kind::other_expression, found.front().text};
}

bool is_footprint(const Difference& difference) { return difference.kind == Difference::Kind::footprint; }

/// Whether the results may round otherwise and still count as the same: the default's own floating atomics have no
/// fixed order, or all that differs is totals.
bool may_round_otherwise(const Run& standard, const std::vector<Difference>& found, const Workload& workload) {
  const auto is_total = [&](const Difference& one) {
    return workload.buffers[one.buffer].compared == Compared::as_total;
  };
  return standard.contended || std::ranges::all_of(found, is_total);
}

/// Sets the members of a finding that guide later probes, and enters the default's outputs in `hints`.
void add_observations(const Runs& runs, const Workload& workload, bool whole_grid, Finding& finding, Hints& hints) {
  for (size_t i = 0; i < workload.buffers.size(); ++i) {
    const Region &wanted = runs.standard->memory.regions()[i], &got = runs.variant->memory.regions()[i];
    if (wanted.written) hints.written.insert(wanted.buffer.name);
    if (wanted.written && workload.buffers[i].compared != Compared::not_at_all) finding.wrote = true;
    const auto [shorter, longer] = std::minmax(wanted.end, got.end);
    if (!whole_grid && shorter < longer - longer / 8) finding.falls_short = true;
  }
  finding.coverage = runs.standard->coverage;
  finding.coverage.insert(finding.coverage.end(), runs.variant->coverage.begin(), runs.variant->coverage.end());
  finding.wraps_alone = runs.wraps_alone();
  finding.lossy = runs.standard->lossy || runs.variant->lossy;
  finding.work = runs.standard->all_work() + runs.variant->all_work();
}

}  // namespace

bool adds_to(Coverage& seen, const Coverage& coverage) {
  seen.resize(std::max(seen.size(), coverage.size()));
  bool adds = false;
  for (size_t i = 0; i < coverage.size(); ++i) {
    if (!coverage[i] || seen[i]) continue;
    seen[i] = true;
    adds = true;
  }
  return adds;
}

Finding compare(const Launch& standard, const Launch& variant, const Workload& workload, RunOptions options,
                Hints& hints) {
  using Kind = Finding::Kind;
  options.algebra = workload.tolerance.is_given() ? Algebra::real : Algebra::exact;
  const Runs runs = run_both(standard, variant, workload, options, hints);
  // Memory that was never set holds something else in each run, so a default that uses it differs from itself.
  const auto uses_unset_memory = [&] {
    if (!runs.standard->memory.has_given_garbage() || runs.standard->stop) return false;
    const std::unique_ptr<Run> again = run_launch(standard, workload, options, hints, 3);
    return again->stop || !differences(*runs.standard, *again, workload, options.whole_grid).empty();
  };
  const auto agree_over_the_reals = [&] {
    RunOptions real = options;
    real.algebra = Algebra::real;
    const Runs again = run_both(standard, variant, workload, real, hints);
    if (finding_from_conduct(again)) return false;
    again.standard->indirect = runs.standard->indirect;
    return differences(*again.standard, *again.variant, workload, options.whole_grid).empty();
  };
  Finding unset{Kind::default_fails, "a result depends on memory that was never set"};
  if (std::optional<Finding> finding = finding_from_conduct(runs)) {
    const bool is_unfinished = finding->kind == Kind::too_large || finding->kind == Kind::unknown;
    finding->wraps_alone = runs.wraps_alone();
    finding->stops_alone =
        is_unfinished && !runs.standard->stop && runs.standard->all_work() < options.work_limit / kEase;
    return finding->kind == Kind::differs && uses_unset_memory() ? unset : *finding;
  }

  // Data that has been made known picks addresses as much as symbolic data does.
  if (options.all_known || !hints.concrete.empty()) runs.standard->indirect = true;
  const std::vector<Difference> found = differences(*runs.standard, *runs.variant, workload, options.whole_grid);
  if (!found.empty() && uses_unset_memory()) return unset;
  Finding finding = finding_from(found);
  const bool only_values_differ = !found.empty() && std::ranges::none_of(found, is_footprint);
  if (only_values_differ && options.algebra == Algebra::exact && agree_over_the_reals())
    finding.kind = may_round_otherwise(*runs.standard, found, workload) ? Kind::same : Kind::rounds_otherwise;
  add_observations(runs, workload, options.whole_grid, finding, hints);
  // Otherwise an input that is left out has changed an expression.
  const bool may_hide_loss = finding.lossy || options.all_known || !hints.concrete.empty();
  if (options.whole_grid && may_hide_loss && (finding.kind == Kind::same || finding.kind == Kind::rounds_otherwise))
    if (const auto input =
            needed_input_left_out({standard, *runs.standard}, {variant, *runs.variant}, workload, options, hints)) {
      finding.kind = Kind::other_expression;
      finding.detail = "it leaves out inputs that the default uses, from " + *input + " on";
    }
  return finding;
}

}  // namespace winnow::witness
