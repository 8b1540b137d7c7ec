#include "verify/envelope.hpp"

#include <algorithm>

namespace winnow::verify {
namespace {

Expr at_least(const Expr& a, const Expr& b) { return Expr::make(Op::greater_equal, {a, b}); }

/// What can be bounded: each scalar, and for each set of several that make up a count, the first such count.
std::vector<Expr> quantities_of(const Domain& domain) {
  std::vector<Expr> quantities;
  quantities.reserve(domain.axes.size());
  for (const Axis& axis : domain.axes) quantities.push_back(Expr::name(axis.name));
  for (const Expr& count : domain.counts)
    if (count.names().size() > 1 && std::ranges::count(quantities, count.names(), &Expr::names) == 0)
      quantities.push_back(count);
  return quantities;
}

bool is_below(const Value& a, const Value& b) {
  return a.is_real() || b.is_real() ? a.real() < b.real() : a.integer() < b.integer();
}
using Values = std::set<Value, decltype(&is_below)>;

Values values_of(const Expr& quantity, const Domain& domain, const std::set<Point>& points) {
  Values values(is_below);
  for (const Point& point : points)
    if (const std::optional<Value> value = quantity.evaluate(domain.values_at(point))) values.insert(*value);
  return values;
}

/// Such as `n % 64 == 0`: each scalar leaves the remainder that its tuned value does.
void add_remainder_candidates(const Domain& domain, std::vector<Expr>& candidates) {
  for (const Axis& axis : domain.axes)
    for (const int64_t modulus : axis.moduli)
      candidates.push_back(equals(Expr::name(axis.name) % modulus, axis.tuned % modulus));
}

/// Such as `n <= 4096`. A bound stops at the last point that has passed before a failure.
void add_bound_candidates(const Domain& domain, const Outcomes& outcomes, std::vector<Expr>& candidates) {
  std::set<Point> passed = outcomes.passed;
  passed.insert(outcomes.sampled.begin(), outcomes.sampled.end());
  const auto add = [&](const Expr& bound) {
    if (std::ranges::count(candidates, bound) == 0) candidates.push_back(bound);
  };
  for (const Expr& quantity : quantities_of(domain)) {
    const Values good = values_of(quantity, domain, passed);
    for (const Value& bad : values_of(quantity, domain, outcomes.failed)) {
      if (const auto below = good.lower_bound(bad); below != good.begin()) add(at_most(quantity, *std::prev(below)));
      if (const auto above = good.upper_bound(bad); above != good.end() && quantity.op() == Op::name)
        add(at_least(quantity, *above));
    }
  }
}

/// Such as `n != 1` and `n % 1000 != 959`. A value is excluded only where the code tests for it.
void add_exclusion_candidates(const Domain& domain, std::vector<Expr>& candidates) {
  for (size_t axis = 0; axis < domain.axes.size(); ++axis) {
    const Expr scalar = Expr::name(domain.axes[axis].name);
    for (const Comparison& comparison : domain.comparisons) {
      if (!comparison.uniform || !comparison.equality || comparison.difference.names().size() != 1) continue;
      const std::vector<int64_t> roots = recurring_roots(domain, comparison, domain.tuned(), axis);
      if (!roots.empty()) {
        const int64_t period = roots[1] - roots[0];
        candidates.push_back(Expr::make(Op::not_equal, {scalar % period, roots[0] % period}));
      }
      const std::vector<int64_t> turns = turning_points(domain, comparison, domain.tuned(), axis);
      if (turns.size() == 2 && turns[0] + 1 == turns[1])
        candidates.push_back(Expr::make(Op::not_equal, {scalar, domain.axes[axis].value_at(turns[0])}));
    }
  }
}

/// Such as `cols <= pitch` and `n % k == 0`, for each two integer scalars.
void add_relation_candidates(const Domain& domain, const Outcomes& outcomes, std::vector<Expr>& candidates) {
  const auto is_count = [](const Axis& axis) { return !is_real(axis.type) && axis.type != ScalarType::boolean; };
  for (const Axis& first : domain.axes)
    for (const Axis& second : domain.axes) {
      if (&first == &second || !is_count(first) || !is_count(second)) continue;
      const Expr a = Expr::name(first.name), b = Expr::name(second.name);
      candidates.insert(candidates.end(), {at_most(a, b), Expr::make(Op::less, {a, b})});
      if (first.tuned > 1 && second.tuned > 1) candidates.insert(candidates.end(), {equals(a, b), equals(a % b, 0)});
      // The least margin that a pass has had, as between a width and a pitch.
      const Values margins = values_of(b - a, domain, outcomes.passed);
      if (const auto least = margins.upper_bound(1); least != margins.end())
        candidates.push_back(at_most(a + *least, b));
    }
}

/// The conditions that hold at the tuned point and might explain a failure. Of two that explain as much, the earlier is
/// the likelier.
std::vector<Expr> candidates_for(const Domain& domain, const Outcomes& outcomes) {
  std::vector<Expr> candidates;
  add_remainder_candidates(domain, candidates);
  add_bound_candidates(domain, outcomes, candidates);
  add_exclusion_candidates(domain, candidates);
  add_relation_candidates(domain, outcomes, candidates);
  const Bindings tuned = domain.values_at(domain.tuned());
  std::erase_if(candidates, [&](const Expr& candidate) { return !candidate.holds(tuned); });
  return candidates;
}

bool relates_scalars(const Expr& condition) {
  if (condition.op() == Op::less_equal) return !condition.operands()[1].constant();
  return condition.names().size() > 1;
}

/// A candidate, with the indices of the failed and of the passed points that it rules out.
struct Cut {
  Expr condition;
  std::vector<size_t> failures, passes;
};

std::vector<Bindings> values_at(const Domain& domain, const std::set<Point>& points) {
  std::vector<Bindings> all;
  all.reserve(points.size());
  for (const Point& point : points) all.push_back(domain.values_at(point));
  return all;
}

std::vector<size_t> ruled_out(const Expr& condition, std::span<const Bindings> points) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < points.size(); ++i)
    if (!condition.holds(points[i])) numbers.push_back(i);
  return numbers;
}

}  // namespace

bool all_hold(std::span<const Expr> conditions, const Bindings& values) {
  return std::ranges::all_of(conditions, [&](const Expr& condition) { return condition.holds(values); });
}

// A greedy cover of the failures, from which the conditions that later ones have made needless are then dropped.
std::vector<Expr> explain_failures(const Domain& domain, Outcomes outcomes, std::vector<Expr> given) {
  for (std::set<Point>* points : {&outcomes.passed, &outcomes.failed, &outcomes.sampled})
    std::erase_if(*points, [&](const Point& point) { return !all_hold(given, domain.values_at(point)); });
  if (outcomes.failed.empty()) return given;
  const std::vector<Bindings> good = values_at(domain, outcomes.passed), bad = values_at(domain, outcomes.failed);
  std::vector<Cut> cuts;
  for (const Expr& candidate : candidates_for(domain, outcomes))
    cuts.push_back({candidate, ruled_out(candidate, bad), ruled_out(candidate, good)});

  // For each failed and each passed point: how many of the chosen cuts rule it out.
  std::vector<int> explained(bad.size()), given_up(good.size());
  const auto newly_cut = [](const std::vector<size_t>& points, const std::vector<int>& cuts_so_far) {
    return static_cast<double>(std::ranges::count(points, 0, [&](size_t i) { return cuts_so_far[i]; }));
  };
  const auto merit = [&](const Cut& cut) {
    const double gain = newly_cut(cut.failures, explained) / (1 + newly_cut(cut.passes, given_up));
    // A relation between two scalars fits by chance more easily than a condition on one.
    return relates_scalars(cut.condition) ? gain / 2 : gain;
  };
  std::vector<const Cut*> chosen;
  while (!cuts.empty()) {
    const Cut& best = *std::ranges::max_element(cuts, {}, merit);
    if (merit(best) == 0) break;
    for (const size_t i : best.failures) ++explained[i];
    for (const size_t i : best.passes) ++given_up[i];
    chosen.push_back(&best);
  }
  std::ranges::sort(chosen, std::greater(), [](const Cut* cut) { return std::pair(cut->passes.size(), cut); });
  std::vector<Expr> conditions = std::move(given);
  for (const Cut* cut : chosen) {
    const bool is_needed = std::ranges::any_of(cut->failures, [&](size_t i) { return explained[i] == 1; });
    if (is_needed)
      conditions.push_back(cut->condition);
    else
      for (const size_t i : cut->failures) --explained[i];
  }
  return conditions;
}

std::vector<Expr> pins_for(const Domain& domain, std::span<const Expr> conditions) {
  // A larger size would leave no launch that the witness can run whole.
  constexpr int64_t kLargestPinnedSize = 4096;
  std::vector<Expr> pins;
  for (const Axis& axis : domain.axes) {
    const auto names_it = [&](const Expr& condition) { return condition.mentions({axis.name}); };
    if (std::ranges::any_of(conditions, names_it) && (!axis.is_size || axis.tuned <= kLargestPinnedSize))
      pins.push_back(equals(Expr::name(axis.name), axis.value_at(axis.tuned)));
  }
  return pins;
}

std::vector<Expr> reach_of(const Domain& domain, const std::set<Point>& passed) {
  std::vector<Expr> bounds;
  for (size_t i = 0; const Expr& quantity : quantities_of(domain)) {
    const Values values = values_of(quantity, domain, passed);
    // The axes come first. A count gets only an upper bound, and a scalar none at an end of its type.
    const Axis* axis = i < domain.axes.size() ? &domain.axes[i++] : nullptr;
    if (axis && (values.size() == 1 || axis->coordinate_of(*values.begin()) != axis->least()))
      bounds.push_back(at_least(quantity, *values.begin()));
    if (!axis || values.size() == 1 || axis->coordinate_of(*values.rbegin()) != axis->most())
      bounds.push_back(at_most(quantity, *values.rbegin()));
  }
  return bounds;
}

}  // namespace winnow::verify
