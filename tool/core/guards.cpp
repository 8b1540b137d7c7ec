#include "core/guards.hpp"

#include <algorithm>
#include <numeric>

namespace winnow {
namespace {

/// How many values are tried to find one that breaks an assumption and keeps the smaller ones.
constexpr int64_t kPatience = 4096;

/// `(float)n / B` rounds where `n / B` does.
Expr without_casts(const Expr& expr) {
  return expr.rewrite([](const Expr& part) -> std::optional<Expr> {
    if (const std::optional<Value> value = part.constant())
      return value->real() == static_cast<double>(value->integer()) ? Expr(value->integer()) : part;
    return part.op() == Op::to_float || part.op() == Op::to_double ? std::optional(without_casts(part.operands()[0]))
                                                                   : std::nullopt;
  });
}

void find_divisions(const Expr& expr, std::vector<Division>& found) {
  const std::span<const Expr> operands = expr.operands();
  if (expr.op() == Op::divide || expr.op() == Op::remainder || expr.op() == Op::ceil_div)
    found.push_back({operands[0], operands[1]});
  if (expr.op() == Op::shift_right) found.push_back({operands[0], Expr::make(Op::shift_left, {1, operands[1]})});
  for (const Expr& operand : operands) find_divisions(operand, found);
}

/// `(n + 31) % 32` says the same of `n` as `n % 32`.
Expr without_constant_terms(const Expr& expr) {
  const bool sum = expr.op() == Op::add || expr.op() == Op::subtract;
  if (sum && expr.operands()[1].constant()) return without_constant_terms(expr.operands()[0]);
  return expr.op() == Op::add && expr.operands()[0].constant() ? without_constant_terms(expr.operands()[1]) : expr;
}

int64_t divisor_at(const Assumption& assumption, const Bindings& scalars) {
  return std::abs(assumption.divisor.evaluate(scalars).value_or(1).integer());
}

/// A sum over a large input hides one missing element in its tolerance, and a small input never takes a second
/// stride. So an assumption is tried at the least size that breaks it, and at one and a half periods.
std::set<int64_t> sizes_that_break(const Assumption& assumption, std::span<const Assumption> kept,
                                   const std::string& scalar, const Bindings& scalars, const Prober& prober) {
  const int64_t tuned = scalars.at(scalar).integer();
  const auto holds_at = [&](const Assumption& some, int64_t value) {
    Bindings moved = scalars;
    moved[scalar] = value;
    return some.condition().holds(moved);
  };
  int64_t period = divisor_at(assumption, scalars);
  // Where the numerator is itself a quotient, as in `(n / 4) % stride`, the size must move further.
  for (int doublings = 0; doublings < 8 && period < tuned && !holds_at(assumption, tuned + period); ++doublings)
    period *= 2;
  const int64_t middle = period > tuned ? tuned + 1 : period + period / 2 + 1;
  std::set<int64_t> sizes;
  for (const int64_t start : {int64_t{1}, middle})
    for (int64_t value = start; value < start + kPatience; ++value) {
      const auto holds = [&](const Assumption& other) { return holds_at(other, value); };
      if (holds(assumption) || !std::ranges::all_of(kept, holds)) continue;
      const std::optional<Bindings> resized = prober.resize(scalar, value);
      if (!resized || assumption.condition().holds(*resized)) continue;
      sizes.insert(value);
      break;
    }
  return sizes;
}

}  // namespace

std::vector<Assumption> assumptions_of(const KernelSpec& kernel, const Config& config, const Bindings& scalars,
                                       int vector_width) {
  const Names tunables = tunable_names(kernel);
  std::vector<Division> divisions;
  for (const Expr& part : kernel.geometry.parts()) find_divisions(part, divisions);
  for (const Slot& slot : kernel.slots) find_divisions(slot.from_site.value_or(0), divisions);
  // A constant divisor counts where the configuration decides whether it applies.
  const auto applies_to_all = [&](const Division& division) {
    const auto chosen = [&](const Expr& part) {
      return part.op() == Op::select && part.operands()[0].mentions(tunables);
    };
    return !division.divisor.mentions(tunables) && !division.numerator.mentions(tunables) &&
           std::ranges::none_of(kernel.geometry.parts(), chosen);
  };
  std::erase_if(divisions, applies_to_all);
  divisions.insert(divisions.end(), kernel.kernel_divisions.begin(), kernel.kernel_divisions.end());
  for (const std::string& name : vector_width > 1 ? launch_scalars(kernel) : Names()) {
    const Slot* slot = find_slot(kernel, name);
    if (slot && !is_real(slot->layout.fields.front().type) && slot->layout.fields.front().type != ScalarType::boolean)
      divisions.push_back({Expr::name(name), vector_width});
  }

  const Bindings values = bindings_of(kernel, config);
  std::vector<Assumption> assumptions;
  for (const Division& division : divisions) {
    Assumption assumption{without_constant_terms(without_casts(division.numerator.substitute(values))),
                          without_casts(division.divisor.substitute(values))};
    const std::optional<Value> remainder = (assumption.numerator % assumption.divisor).evaluate(scalars);
    const Names names = assumption.numerator.names();
    const bool sized = std::ranges::any_of(names, [](const std::string& name) { return !name.starts_with("gpu."); });
    if (!remainder || !sized || assumption.divisor == Expr(1)) continue;
    assumption.remainder = remainder->integer();
    if (std::ranges::find(assumptions, assumption.condition(), &Assumption::condition) == assumptions.end())
      assumptions.push_back(std::move(assumption));
  }
  std::ranges::sort(assumptions, {}, [&](const Assumption& some) {
    return std::pair(divisor_at(some, scalars), to_string(some.condition()));
  });
  return assumptions;
}

std::vector<Expr> coverage_bounds(const KernelSpec& kernel, const Config& config, const Bindings& scalars) {
  const Names sizes = launch_scalars(kernel);
  Expr threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) threads = threads * kernel.geometry.grid[axis] * kernel.geometry.block[axis];
  const auto threads_of = [&](const Config& some) {
    return threads.substitute(bindings_of(kernel, some)).evaluate(scalars).value_or(0).real();
  };
  if (threads.mentions(sizes) || !kernel.kernel_divisions.empty() ||
      threads_of(config) >= threads_of(default_config(kernel)))
    return {};
  std::vector<Expr> bounds;
  for (const std::string& name : sizes)
    if (scalars.contains(name) && !scalars.at(name).is_real())
      bounds.push_back(at_most(Expr::name(name), scalars.at(name)));
  return bounds;
}

std::vector<Assumption> lift_assumptions(std::vector<Assumption> assumptions, const Bindings& scalars,
                                         const Prober& prober) {
  std::map<std::pair<std::string, int64_t>, Verdict> verdicts;
  std::vector<Assumption> kept;
  for (Assumption& assumption : assumptions) {
    bool verified = false, refuted = false;
    for (const std::string& scalar : assumption.numerator.names()) {
      refuted = refuted || (!prober.adjustable.contains(scalar) && !scalar.starts_with("gpu."));
      for (const int64_t size : refuted || scalar.starts_with("gpu.")
                                    ? std::set<int64_t>()
                                    : sizes_that_break(assumption, kept, scalar, scalars, prober)) {
        if (refuted) break;
        const auto [verdict, fresh] = verdicts.try_emplace({scalar, size});
        if (fresh) verdict->second = prober.verify(scalar, size);
        verified = verified || verdict->second == Verdict::same;
        refuted = verdict->second == Verdict::differs;
      }
    }
    if (refuted || !verified) kept.push_back(std::move(assumption));
  }
  return kept;
}

}  // namespace winnow
