#include "verify/verifier.hpp"

#include <algorithm>
#include <utility>

#include "core/guards.hpp"
#include "verify/comparison.hpp"
#include "verify/hard_inputs.hpp"
#include "verify/other_data.hpp"
#include "verify/pointers.hpp"
#include "verify/probe_results.hpp"
#include "verify/probes.hpp"

namespace winnow::verify {
namespace {

using witness::Finding;
using Kind = Finding::Kind;

constexpr int kMostRounds = 16, kRoundsBeforePinning = 10, kRoundsWithoutProof = 2;
/// The witness runs no whole grid of a larger volume, since it needs about 50 bytes for each element.
constexpr double kLargestWholeVolume = 1 << 24;
/// Limits on the witness's work: for a few blocks of a large grid, and for a probe that counts as cheap.
constexpr int64_t kSampleWork = 1'000'000, kCheapWork = 150'000;
/// Once the default takes this long, no larger size is tried.
constexpr double kLongSeconds = 0.25;
/// A probe with over this many times the tuned volume runs on the GPU only if no other reaches as far.
constexpr double kCostlyGrowth = 1.5;
/// How many proved points are run on the GPU too, and how many are run again with other pointers.
constexpr size_t kSmallOnGpu = 5, kPointerSamples = 10;
/// At how many failed points a counter-example in numbers is looked for.
constexpr size_t kExamplePoints = 6;

/// Thrown to end the verification with the variant turned down.
struct TurnedDown {
  std::string counter_example;
  double rtol = 0;      ///< If only rounding differs: the tolerance that would admit the variant.
  bool strays = false;  ///< The variant has faulted in the witness.
};

/// Thrown where the witness cannot vouch for the variant, and has nothing against it.
struct Unfollowed {
  std::string reason;
};

/// Up to `count` of the items, evenly spread, with the last one first.
template <class Item>
std::vector<Item> spread_over(const std::vector<Item>& items, size_t count) {
  std::vector<Item> chosen;
  count = std::min(count, items.size());
  for (size_t i = count; i > 0; --i) chosen.push_back(items[i * items.size() / count - 1]);
  return chosen;
}

/// A probe in which the witness runs only a few blocks.
Probe sample_at(const Point& point) { return {.point = point, .whole_grid = false}; }

/// The usual tolerance of the least precise floating type that the kernel may write, or 0 if it writes none.
double usual_tolerance_of_outputs(const Subject& subject) {
  double rtol = 0;
  for (const Slot& slot : subject.kernel().slots)
    for (const Field& field : slot.layout.fields)
      if (subject.may_write(slot) && is_real(field.type)) rtol = std::max(rtol, usual_tolerance(field.type));
  return rtol;
}

class Verifier {
 public:
  Verifier(Subject& subject, const GpuCheck& on_gpu, size_t jobs)
      : subject_(subject), domain_(subject.domain()), examiner_(subject, on_gpu, jobs), tuned_(domain_.tuned()) {}

  Verdict run() {
    Verdict verdict;
    try {
      verdict = widest_verdict();
      verdict.guards->conditions = simplified(verdict.guards->conditions);
    } catch (const TurnedDown& turned_down) {
      verdict = {.counter_example = turned_down.counter_example, .rtol = turned_down.rtol};
    }
    verdict.evidence.probes = examiner_.probes();
    verdict.spread = examiner_.spread();
    return verdict;
  }

 private:
  // The two kinds of verdict that admit a variant.

  /// Finds an envelope or, if the witness cannot vouch for one, admits the tuned point alone. The measured sizes of
  /// buffers are guesses, so a failure that they may have caused leads to a second attempt with looser ones.
  Verdict widest_verdict() {
    while (true) {
      try {
        return verdict_with_envelope();
      } catch (const Unfollowed& unfollowed) {
        if (!subject_.loosen_measurements()) return verdict_for_tuned_point(unfollowed.reason);
      } catch (const TurnedDown& turned_down) {
        // The variant may only have reached a part of a buffer that the measured blocks of the default did not.
        if (!turned_down.strays || !subject_.loosen_measurements()) throw;
      }
      start_over();
    }
  }

  void start_over() {
    domain_ = subject_.domain();
    results_.clear();
    endless_.clear();
    conditions_.clear();
    points_with_other_data_.clear();
    tried_short_sample_ = false;
  }

  Verdict verdict_with_envelope() {
    witness_tuned_point();
    probe_until_a_round_passes();
    // Without a GPU, the points of which the witness has seen only a few blocks are taken on trust.
    const std::vector<Point> passed = admitted_where(
        [&](const ProbeResult& one) { return examiner_.has_gpu() ? one.has_passed_whole() : !one.has_failed(); });
    try_skewed_data(passed.back());
    if (subject_.is_placed()) try_stored_values(*points_with_other_data_.rbegin(), is_refutation);

    Guards guards = subject_.fixed_guards();
    std::ranges::copy(reach_of(domain_, {passed.begin(), passed.end()}), std::back_inserter(guards.conditions));
    std::ranges::copy(conditions_, std::back_inserter(guards.conditions));
    const bool pointers_matter = guard_pointers(subject_, examiner_, pointer_samples(), guards);
    return {.guards = std::move(guards),
            .unconditional = !pointers_matter && !subject_.is_placed() && !clearest_refutation(results_, domain_)};
  }

  /// Values on a GPU are all the evidence there is, so the variant runs at the tuned point alone. `reason` says why the
  /// witness cannot vouch for it.
  Verdict verdict_for_tuned_point(const std::string& reason) {
    subject_.forget_measurements();
    const Point tuned = subject_.domain().tuned();
    std::vector<Variation> inputs = hard_numeric_inputs(subject_, examiner_.hints());
    inputs.insert(inputs.begin(), Variation());
    if (examiner_.has_gpu()) require_informative_pass(tuned, inputs);
    if (subject_.is_placed()) try_stored_values(tuned, [](const Finding& one) { return one.kind == Kind::differs; });

    Guards guards = subject_.fixed_guards();
    for (const Axis& axis : subject_.domain().axes)
      guards.conditions.push_back(equals(Expr::name(axis.name), axis.value_at(axis.tuned)));
    guard_pointers(subject_, examiner_, {}, guards);
    return {.guards = std::move(guards), .evidence = {.unfollowed = reason}};
  }

  /// Each round explains the failures so far by conditions, and probes within those. A step that finds a new failure
  /// ends the round. If the conditions do not settle, the scalars that they name keep their tuned values.
  void probe_until_a_round_passes() {
    std::vector<Expr> pins;
    for (int round = 0; round < kMostRounds; ++round) {
      if (round == kRoundsBeforePinning) pins = pins_for(domain_, conditions_);
      const Outcomes outcomes = outcomes_of(results_, tuned_);
      conditions_ = explain_failures(domain_, outcomes, pins);
      const ProbePlan plan = choose_probes(domain_, conditions_, outcomes);
      if (!witness_all(plan) || !check_short_samples()) {
        if (round >= kRoundsWithoutProof && proofs().empty()) give_up("no small launch has passed");
        continue;
      }
      require_proof(plan.base);
      if (!prove_neighbours(plan)) continue;
      try_other_data(proofs());
      if (!examiner_.has_gpu() || run_on_gpu(plan)) return;
    }
    give_up("the sizes at which it is right follow no rule that a guard can state");
  }

  // What is known so far.

  /// Those of `points` that meet the present conditions, by rising volume.
  std::vector<Point> admitted(const std::set<Point>& points) const {
    std::vector<Point> kept;
    std::ranges::copy_if(points, std::back_inserter(kept),
                         [&](const Point& point) { return all_hold(conditions_, domain_.values_at(point)); });
    std::ranges::sort(kept, {}, [&](const Point& point) { return std::pair(domain_.volume(point), point); });
    return kept;
  }

  std::vector<Point> admitted_where(const std::function<bool(const ProbeResult&)>& test) const {
    return admitted(points_where(results_, test));
  }

  /// The admitted points that are proved, and at which the default has written something. By rising volume.
  std::vector<Point> proofs() const {
    return admitted_where([](const ProbeResult& one) { return one.is_proved() && one.finding.wrote; });
  }

  /// Keeps the witness's finding in place of any earlier result at that point. Returns whether it has not failed.
  bool record(const Probe& probe, Finding finding) {
    ProbeResult& result = results_[probe.point];
    result = {.finding = std::move(finding), .whole_grid = probe.whole_grid, .variation = probe.variation};
    return !result.has_failed();
  }

  /// Runs those of `probes` that are proved again, with equal data. A fault that only such data shows may well be one
  /// of size, which a guard can rule out. Returns whether none has failed.
  bool try_equal_data(std::span<const Probe> probes, int64_t work_limit) {
    const std::optional<Variation> equal = equal_data(subject_);
    if (!equal) return true;
    std::vector<Probe> again;
    for (const Probe& probe : probes)
      if (results_.contains(probe.point) && results_.at(probe.point).is_proved())
        again.push_back({probe.point, *equal});
    bool passed = true;
    for (size_t i = 0; Finding& finding : examiner_.witness(again, work_limit)) {
      const Probe& probe = again[i++];
      if (is_refutation(finding)) passed &= record(probe, std::move(finding));
    }
    return passed;
  }

  /// Some proved points, and any other at which a comparison turns out as it does at none of those, as under a flag.
  /// The cheapest first, since a launch that cannot work in place mostly fails at any size.
  std::vector<Probe> pointer_samples() const {
    std::vector<Probe> samples;
    // Placed buffers cannot be merged or left out.
    if (subject_.is_placed()) return samples;
    witness::Coverage seen;
    for (const Point& point : spread_over(proofs(), kPointerSamples)) {
      witness::adds_to(seen, results_.at(point).finding.coverage);
      samples.push_back({point});
    }
    for (const Point& point : proofs())
      if (witness::adds_to(seen, results_.at(point).finding.coverage)) samples.push_back({point});
    if (!results_.at(tuned_).whole_grid) samples.push_back(sample_at(tuned_));
    std::ranges::sort(samples, {},
                      [&](const Probe& probe) { return std::tie(results_.at(probe.point).finding.work, probe.point); });
    return samples;
  }

  // The witness, at many sizes.

  /// Runs the whole grid if the witness can afford that, and else a few blocks. No guard may rule out the tuned point,
  /// so a failure here ends the search for an envelope.
  void witness_tuned_point() {
    Probe probe{.point = tuned_, .whole_grid = domain_.volume(tuned_) <= kSmallVolume};
    Finding finding = examiner_.witness(probe, probe.whole_grid ? Examiner::kUsualWork : kSampleWork);
    if (probe.whole_grid && finding.kind == Kind::too_large) {
      probe.whole_grid = false;
      finding = examiner_.witness(probe, kSampleWork);
    }
    if (!record(probe, std::move(finding))) give_up_at(tuned_);
  }

  bool is_small_enough_to_run_whole(const ProbePlan& plan, const Point& point) const {
    const bool matters_most = point == plan.base || plan.aimed.contains(point);
    return domain_.volume(point) <= (matters_most ? kAimedGrowth * kSmallVolume : kSmallVolume);
  }

  /// Runs the plan's points that have not been tried yet. Returns whether none of them has failed.
  bool witness_all(const ProbePlan& plan) {
    std::vector<Probe> whole, samples, extreme;
    for (const Point& point : plan.all) {
      if (results_.contains(point) || endless_.contains(point)) continue;
      if (plan.extreme.contains(point))
        extreme.push_back({point});
      else if (is_small_enough_to_run_whole(plan, point))
        whole.push_back({point});
      else
        samples.push_back(sample_at(point));
    }
    bool passed = true;
    for (size_t i = 0; Finding& finding : examiner_.witness(whole)) {
      const Probe& probe = whole[i++];
      if (finding.kind == Kind::too_large)
        samples.push_back(sample_at(probe.point));
      else
        passed &= record(probe, std::move(finding));
    }
    passed &= try_equal_data(whole, kSampleWork);
    for (size_t i = 0; Finding& finding : examiner_.witness(extreme, kCheapWork)) {
      const Probe& probe = extreme[i++];
      if (finding.kind == Kind::too_large)
        endless_.insert(probe.point);
      else
        passed &= record(probe, std::move(finding));
    }
    // Large probes can wait until the small ones have settled the conditions.
    if (!passed) return false;
    for (size_t i = 0; Finding& finding : examiner_.witness(samples, kSampleWork)) {
      // An index that overflows may stay within its buffer, which only the whole grid shows. That takes a GPU.
      const bool starts_to_wrap = finding.wraps_alone && !results_.at(tuned_).finding.wraps_alone;
      if (starts_to_wrap && !is_refutation(finding) && !examiner_.has_gpu())
        finding = {Kind::unknown, "a product that overflows at large sizes"};
      passed &= record(samples[i++], std::move(finding));
    }
    return passed;
  }

  /// A few blocks cannot show that a part of the work is left out, but they hint at it if one kernel reaches much less
  /// far into a buffer than the other. The smallest such point is run whole, and if the variant is wrong there, the
  /// others are taken to fail too. Returns false in that case.
  bool check_short_samples() {
    const std::vector<Point> hinted =
        admitted_where([](const ProbeResult& one) { return one.finding.falls_short && !one.has_failed(); });
    if (tried_short_sample_ || hinted.empty() || domain_.volume(hinted.front()) > kLargestWholeVolume) return true;
    const Probe smallest{hinted.front()};
    const Finding finding = examiner_.witness(smallest, Examiner::kUtmostWork / 4);
    if (!is_refutation(finding)) {
      tried_short_sample_ = true;
      return true;
    }
    if (std::ranges::count(hinted, tuned_) > 0) turn_down(smallest, finding);
    for (const Point& point : hinted) results_[point] = {.finding = finding, .whole_grid = point == smallest.point};
    return false;
  }

  /// The envelope must hold a whole grid that the witness has followed. Otherwise all that speaks for the variant is
  /// values on a GPU, which may be blind to what has failed at other sizes.
  void require_proof(const Point& base) {
    if (!proofs().empty()) return;
    if (domain_.volume(base) <= kLargestWholeVolume) {
      Finding finding = examiner_.witness({base}, Examiner::kUtmostWork);
      if (finding.kind != Kind::too_large) record({base}, std::move(finding));
    }
    if (!proofs().empty()) return;
    if (results_.contains(base) && results_.at(base).has_failed())
      give_up(is_refutation(results_.at(base).finding)
                  ? "it differs even at the roundest size that is left"
                  : "the default fails at the smallest size that the variant allows");
    // Other data may make the default write, and so speak against the variant.
    if (const std::vector<Point> idle = admitted_where(&ProbeResult::is_proved); !idle.empty()) {
      try_other_data(idle);
      give_up("at small sizes the default writes nothing, with the workload's inputs");
    }
    give_up("no launch that it allows is small enough to run on the CPU");
  }

  /// A few blocks do not show that the last rows are left out. So some sizes that are less round than the base must be
  /// run whole too, or count as failed. Returns whether they have passed.
  bool prove_neighbours(const ProbePlan& plan) {
    std::vector<Probe> unproved;
    for (const Point& point : plan.neighbours)
      if (!results_.contains(point) || !results_.at(point).is_proved()) unproved.push_back({point});
    bool passed = true;
    for (size_t i = 0; Finding& finding : examiner_.witness(unproved, Examiner::kUtmostWork / 4)) {
      if (finding.kind == Kind::too_large) finding = {Kind::unknown, "a size that is too large to run on the CPU"};
      passed &= record(unproved[i++], std::move(finding));
    }
    passed &= try_equal_data(unproved, Examiner::kUtmostWork / 4);
    return passed;
  }

  // Other data. No guard can look at data, so a variant that fails on any that the default takes is turned down.

  /// Runs the witness with other values for the data that steers the kernel, at some of the `proved` points.
  void try_other_data(const std::vector<Point>& proved) {
    // What was tried before still counts if the envelope has kept all of it.
    const bool all_kept = admitted(points_with_other_data_).size() == points_with_other_data_.size();
    if (!points_with_other_data_.empty() && all_kept) return;
    const bool lossy =
        std::ranges::any_of(proved, [&](const Point& point) { return results_.at(point).finding.lossy; });
    points_with_other_data_ = points_for_other_data(proved);
    const auto found = failure_on_other_data(subject_, examiner_, points_with_other_data_, lossy);
    if (!found) return;
    const auto& [probe, finding] = *found;
    if (!finding.stops_alone) turn_down(probe, finding);
    throw TurnedDown{examiner_.describe(probe, finding.kind == Kind::too_large
                                                   ? "it does not end, and the default does"
                                                   : "it alone cannot be checked, because of " + finding.detail)};
  }

  /// Of the proved points that were cheap to run, the largest, and the furthest along each axis that may matter. If
  /// none was cheap, the smallest proved point.
  std::set<Point> points_for_other_data(const std::vector<Point>& proved) const {
    const auto work_at = [&](const Point& point) { return results_.at(point).finding.work; };
    std::vector<Point> cheap;
    std::ranges::copy_if(proved, std::back_inserter(cheap),
                         [&](const Point& point) { return work_at(point) <= kCheapWork; });
    if (cheap.empty()) return {proved.front()};
    std::set<Point> points = {cheap.back()};
    const bool data_steers = !examiner_.hints().concrete.empty();
    for (size_t axis = 0; axis < tuned_.size(); ++axis)
      if (domain_.axes[axis].is_size || data_steers)
        points.insert(
            std::ranges::max(cheap, {}, [&](const Point& point) { return std::pair(point[axis], work_at(point)); }));
    return points;
  }

  /// The sizes and pointers that lie in a capture's memory get other values: for the witness at `point`, where
  /// `refutes` judges its findings, and then on the GPU.
  void try_stored_values(const Point& point, bool (*refutes)(const Finding&)) {
    std::vector<Probe> probes;
    for (Variation& variation : other_stored_values(subject_, point, examiner_.hints()))
      probes.push_back({point, std::move(variation)});
    if (const auto found = examiner_.first_finding(probes, refutes)) turn_down(found->first, found->second);
    if (examiner_.has_gpu()) try_smaller_stored_sizes();
  }

  /// A smaller stride may make the default race, which a GPU need not show. So the witness has a look first.
  void try_smaller_stored_sizes() {
    const auto default_fails = [&](const Variation& variation) {
      const Probe sample{.point = tuned_, .variation = variation, .whole_grid = false};
      return examiner_.witness(sample, kSampleWork).kind == Kind::default_fails;
    };
    const bool fails_anyway = default_fails({});
    for (const Variation& smaller : smaller_stored_sizes(subject_, tuned_))
      if (fails_anyway || !default_fails(smaller)) run_or_turn_down({tuned_, smaller});
  }

  /// A counter may overflow only if much data falls on it, so the GPU runs skewed data at the tuned and the `largest`
  /// point. The witness first tells whether the default takes such data.
  void try_skewed_data(const Point& largest) {
    for (const Variation& skewed : skewed_data(subject_)) {
      const Probe probe{proofs().back(), skewed};
      const Finding finding = examiner_.witness(probe);
      if (is_refutation(finding)) turn_down(probe, finding);
      if (finding.kind != Kind::same || !examiner_.has_gpu() || has_tolerance() || examiner_.spread() > 0) continue;
      for (const Point& point : std::set{tuned_, largest}) run_or_turn_down({point, skewed});
    }
  }

  bool has_tolerance() const { return subject_.workload_at({}).tolerance.is_given(); }

  // The GPU.

  /// The large probes, of which the witness has seen only a few blocks, and some small ones, since ptxas may round
  /// otherwise than the PTX says. By rising volume.
  std::vector<Point> points_for_gpu(const ProbePlan& plan) const {
    std::set<Point> chosen;
    for (const Point& point : spread_over(proofs(), kSmallOnGpu)) chosen.insert(point);
    const std::vector<Point> large =
        admitted_where([](const ProbeResult& one) { return !one.has_failed() && !one.whole_grid; });
    if (large.empty()) return admitted(chosen);

    const double costly_volume = kCostlyGrowth * std::max(kSmallVolume, domain_.volume(tuned_));
    for (const Point& point : large)
      if (plan.aimed.contains(point) || domain_.volume(point) <= costly_volume) chosen.insert(point);
    // The envelope's bounds come from the largest point, and from the furthest along each axis.
    chosen.insert(large.back());
    for (size_t axis = 0; axis < tuned_.size(); ++axis)
      chosen.insert(std::ranges::max(
          large, {}, [&](const Point& point) { return std::pair(point[axis], domain_.volume(point)); }));
    return admitted(chosen);
  }

  /// Returns false if another round is needed: a probe has failed, or was too large or too slow for the GPU.
  bool run_on_gpu(const ProbePlan& plan) {
    if (!results_.at(tuned_).on_gpu) run_tuned_point_on_gpu();
    for (const Point& point : points_for_gpu(plan)) {
      ProbeResult& result = results_.at(point);
      if (result.on_gpu) continue;
      const double volume = domain_.volume(point);
      const bool is_above_tuned = volume > domain_.volume(tuned_);
      const GpuFinding finding = run_with_gpu_inputs(point);
      if (finding.kind == GpuFinding::Kind::no_room && is_above_tuned) {
        limit_volume(volume / 2);
        return false;
      }
      // The GPU has nothing to compare with, as where the default writes nothing. The witness's proof stands.
      if (finding.kind == GpuFinding::Kind::default_fails && result.is_proved()) continue;
      result.on_gpu = finding;
      if (result.has_failed()) return false;
      if (finding.seconds > kLongSeconds && is_above_tuned && volume < domain_.largest_volume / 2) {
        limit_volume(volume);
        return false;
      }
    }
    return true;
  }

  /// If the default fails on `gpu_inputs_`, this probe and all later ones get the workload's inputs instead. The
  /// finding's detail names the point and the inputs.
  GpuFinding run_with_gpu_inputs(const Point& point) {
    GpuFinding finding = examiner_.on_gpu({point, gpu_inputs_});
    if (finding.kind == GpuFinding::Kind::default_fails && !gpu_inputs_.description.empty()) {
      gpu_inputs_ = {};
      finding = examiner_.on_gpu({point});
    }
    finding.detail = examiner_.describe({point, gpu_inputs_}, finding.detail);
    return finding;
  }

  /// Allows no later probe a larger volume, and forgets the larger ones that have not failed.
  void limit_volume(double volume) {
    domain_.largest_volume = std::max(volume, domain_.volume(tuned_));
    std::erase_if(results_, [&](const auto& entry) {
      return !entry.second.has_failed() && domain_.volume(entry.first) > domain_.largest_volume;
    });
  }

  /// Runs the workload's own inputs and then, where the bits must be the same, hard ones. Where rounding may differ, it
  /// is judged on the workload's data alone, since inputs that cancel make any rounding look large.
  void run_tuned_point_on_gpu() {
    const GpuFinding plain = run_or_turn_down({tuned_});
    if (plain.kind != GpuFinding::Kind::same)
      throw Unfollowed{"the default fails on buffers of the sizes that it has measured: " + plain.detail};
    results_.at(tuned_).on_gpu = plain;
    if (has_tolerance() || plain.spread > 0) return;
    const std::vector<Variation> hard = hard_numeric_inputs(subject_, examiner_.hints());
    for (size_t i = 0; i < kBasicHardInputs; ++i) {
      const GpuFinding finding = run_or_turn_down({tuned_, hard[i]});
      if (finding.kind != GpuFinding::Kind::same || finding.spread > 0) break;
      if (i == 0) gpu_inputs_ = hard[i];
    }
  }

  /// Turns the variant down if it differs on any of the inputs, or if none gives results in which a fault could show.
  void require_informative_pass(const Point& point, std::span<const Variation> inputs) {
    bool informative = false;
    for (const Variation& variation : inputs) {
      const GpuFinding finding = run_or_turn_down({point, variation});
      if (finding.kind == GpuFinding::Kind::same && finding.informative) informative = true;
    }
    if (!informative)
      throw TurnedDown{
          "on all inputs that were tried, the results are infinite or all the same, so no fault could show"};
  }

  /// Runs a probe on the GPU, and turns the variant down if its results differ.
  GpuFinding run_or_turn_down(const Probe& probe) {
    GpuFinding finding = examiner_.on_gpu(probe);
    if (finding.kind == GpuFinding::Kind::differs)
      throw TurnedDown{.counter_example = examiner_.describe(probe, finding.detail), .rtol = finding.rtol};
    return finding;
  }

  // Ending without an envelope.

  /// Turns the variant down if any probe has spoken against it. Otherwise throws Unfollowed with `reason`.
  [[noreturn]] void give_up(const std::string& reason) {
    const std::optional<Point> point = clearest_refutation(results_, domain_);
    if (!point) throw Unfollowed{reason};
    try {
      give_up_at(*point);
    } catch (TurnedDown& turned_down) {
      if (*point != tuned_ && turned_down.rtol == 0)
        turned_down.counter_example += "; no guard rules that out, since " + reason +
                                       ". If the program never launches it so, say that in a where clause";
      throw;
    }
  }

  /// The same, with the failure at `point` as the counter-example or the reason.
  [[noreturn]] void give_up_at(const Point& point) {
    const ProbeResult& result = results_.at(point);
    const Probe probe{.point = point, .variation = result.variation, .whole_grid = result.whole_grid};
    if (result.differs_on_gpu())
      throw TurnedDown{.counter_example = result.on_gpu->detail, .rtol = result.on_gpu->rtol};
    if (is_refutation(result.finding)) turn_down(probe, result.finding);
    if (result.finding.kind == Kind::unknown) give_up("it cannot follow " + result.finding.detail);
    give_up("it finds fault with the default: " + examiner_.describe(probe, result.finding.detail));
  }

  /// Turns the variant down for a refutation by the witness, with a counter-example in numbers if there is one. Under a
  /// tolerance another algorithm is allowed if the numbers agree, so without such an example this throws Unfollowed.
  [[noreturn]] void turn_down(const Probe& probe, const Finding& finding) {
    if (finding.kind == Kind::differs)
      throw TurnedDown{.counter_example = examiner_.describe(probe, finding.detail), .strays = finding.strays};
    // With a tolerance, the verdict turns on whether there is an example, so the search for one goes further.
    const bool tolerant = subject_.workload_at(probe.point, probe.variation).tolerance.is_given();
    const std::optional<std::string> example = find_example_in_numbers(probe, tolerant);
    if (!example && tolerant)
      throw Unfollowed{"it computes other expressions than the default, with values within the tolerance"};
    Probe symbolic = probe;
    if (symbolic.variation.description.empty()) symbolic.variation.description = "symbolic inputs";
    throw TurnedDown{.counter_example = example.value_or(examiner_.describe(symbolic, finding.detail)),
                     .rtol = finding.kind == Kind::rounds_otherwise ? usual_tolerance_of_outputs(subject_) : 0};
  }

  /// Looks at `probe` first, and then at some of the other small points where the witness has refuted the variant.
  std::optional<std::string> find_example_in_numbers(const Probe& probe, bool thorough) {
    std::optional<std::string> example = examiner_.example_in_numbers(probe, thorough);
    const std::set<Point> refuted =
        points_where(results_, [](const ProbeResult& one) { return one.whole_grid && is_refutation(one.finding); });
    for (const Point& point : spread_over(std::vector(refuted.begin(), refuted.end()), kExamplePoints))
      if (!example && domain_.volume(point) <= kSmallVolume) example = examiner_.example_in_numbers({point}, thorough);
    return example;
  }

  Subject& subject_;
  Domain domain_;  ///< A copy of the subject's, whose largest volume may be lowered.
  Examiner examiner_;
  Point tuned_;
  ProbeResults results_;
  std::set<Point> endless_;       ///< The extreme points that the witness could not finish. They count for nothing.
  std::vector<Expr> conditions_;  ///< What the present round takes to rule out all failures.
  Variation gpu_inputs_;          ///< For the GPU's probes of other sizes: hard inputs, if the default takes them.
  std::set<Point> points_with_other_data_;  ///< Where `try_other_data` has last run.
  bool tried_short_sample_ = false;         ///< A hint of `check_short_samples` has proved false, so no more are tried.
};

}  // namespace

Verdict verify(Subject& subject, const GpuCheck& on_gpu, size_t jobs) { return Verifier(subject, on_gpu, jobs).run(); }

}  // namespace winnow::verify
