#include "pipeline/guarding.hpp"

#include <algorithm>

#include "core/guards.hpp"
#include "models/ptx/alignment.hpp"
#include "pipeline/predictor.hpp"

namespace winnow {
namespace {

/// A size is tried only if its buffers stay within this many times the tuned workload's, or are small.
constexpr double kLargestGrowth = 4, kSmallBytes = 1 << 28;

double bytes_of(const Workload& workload) {
  double bytes = 0;
  for (const Buffer& buffer : workload.buffers) bytes += static_cast<double>(buffer.bytes());
  return bytes;
}

/// The workload with one scalar changed, if both the default and `config` may be launched on it.
std::optional<Workload> probe_workload(const Scenario& scenario, const Config& config, const std::string& scalar,
                                       int64_t value) {
  const KernelSpec& kernel = scenario.kernel;
  Workload workload;
  try {
    workload = scenario.resized({{scalar, value}});
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const Config& some : {default_config(kernel), config}) {
    Bindings values = bindings_of(kernel, some);
    values.insert(workload.scalars.begin(), workload.scalars.end());
    const auto holds = [&](const Expr& condition) { return condition.holds(values); };
    const bool allowed = some != config || std::ranges::all_of(kernel.constraints, holds);
    if (!allowed || !std::ranges::all_of(hardware_limits(kernel.geometry), holds) ||
        !make_invocation(kernel, workload, some))
      return std::nullopt;
  }
  if (bytes_of(workload) > std::max(kSmallBytes, kLargestGrowth * bytes_of(scenario.workload))) return std::nullopt;
  return workload;
}

Prober prober_for(Scenario& scenario, const Config& config, Confirmer& confirmer) {
  Prober prober;
  for (const WorkloadItem& item : scenario.spec)
    if (item.kind == WorkloadItem::Kind::scalar) prober.adjustable.insert(item.name);
  prober.resize = [&scenario, config](const std::string& scalar, int64_t value) -> std::optional<Bindings> {
    const std::optional<Workload> workload = probe_workload(scenario, config, scalar, value);
    return workload ? std::optional(workload->scalars) : std::nullopt;
  };
  prober.verify = [&scenario, &confirmer, config](const std::string& scalar, int64_t value) {
    const Workload workload = *probe_workload(scenario, config, scalar, value);
    // Guard zones show writes. A read that strays and is not used shows only in the walk.
    if (leaves_buffers(scenario, workload, config)) return Verdict::differs;
    const std::optional<bool> same = confirmer.matches_default(config, workload);
    return !same ? Verdict::unknown : *same ? Verdict::same : Verdict::differs;
  };
  return prober;
}

struct Widening {
  std::map<std::string, int> alignment;
  int elements = 1;
};

/// Where the variant's accesses are wider than the default's.
Widening widening_of(const KernelSpec& kernel, const Variant& variant, const Variant& reference) {
  Widening widening;
  for (const Slot& slot : kernel.slots) {
    if (slot.kind != Slot::Kind::pointer || kernel.holders[slot.holder].kind != Holder::Kind::parameter) continue;
    const int needed = model::assumed_alignment(variant.program(), slot.holder, slot.offset);
    if (needed <= std::max(size_of(slot.layout.fields.front().type),
                           model::assumed_alignment(reference.program(), slot.holder, slot.offset)))
      continue;
    widening.alignment[slot.name] = needed;
    widening.elements = std::max(widening.elements, needed / static_cast<int>(slot.layout.size));
  }
  return widening;
}

std::pair<Guards, std::vector<Assumption>> guards_and_assumptions(Scenario& scenario, const Config& config,
                                                                  Confirmer* confirmer) {
  const KernelSpec& kernel = scenario.kernel;
  const Bindings& scalars = scenario.workload.scalars;
  const Widening widening =
      confirmer ? widening_of(kernel, confirmer->built(config), confirmer->built(default_config(kernel)))
                : widening_of(kernel, *scenario.variants.get(config), *scenario.variants.get_default());
  std::vector<Assumption> assumptions = assumptions_of(kernel, config, scalars, widening.elements);
  if (confirmer)
    assumptions = lift_assumptions(std::move(assumptions), scalars, prober_for(scenario, config, *confirmer));
  return {Guards{coverage_bounds(kernel, config, scalars), widening.alignment}, std::move(assumptions)};
}

}  // namespace

Guards guards_for(Scenario& scenario, const Config& config, Confirmer* confirmer) {
  auto [guards, assumptions] = guards_and_assumptions(scenario, config, confirmer);
  for (const Assumption& assumption : assumptions) guards.conditions.push_back(assumption.condition());
  return guards;
}

bool can_be_checked(const KernelSpec& kernel, const Guards& guards) {
  Names known = launch_scalars(kernel);
  known.insert({kGpuSmCount, kGpuArch, kGpuMaxShared});
  return std::ranges::all_of(guards.conditions,
                             [&](const Expr& condition) { return std::ranges::includes(known, condition.names()); });
}

bool needs_no_guards(Scenario& scenario, const Config& config, Confirmer& confirmer) {
  const KernelSpec& kernel = scenario.kernel;
  const auto [guards, assumptions] = guards_and_assumptions(scenario, config, &confirmer);
  Bindings constants;
  for (const Slot& slot : kernel.slots)
    if (slot.from_site && slot.from_site->constant()) constants[slot.name] = *slot.from_site->constant();
  const auto always = [&](const Expr& condition) { return condition.holds(constants); };
  const std::vector<Assumption> granted =
      lift_assumptions(assumptions_of(kernel, default_config(kernel), scenario.workload.scalars, 1),
                       scenario.workload.scalars, prober_for(scenario, default_config(kernel), confirmer));
  const auto implied = [&](const Assumption& own) {
    return always(own.condition()) || std::ranges::any_of(granted, [&](const Assumption& other) {
             return other.numerator == own.numerator && equals(other.divisor % own.divisor, 0).holds({});
           });
  };
  const auto unchanged = [&](const Expr& constraint) {
    const Expr own = constraint.substitute(bindings_of(kernel, config));
    return always(own) || own == constraint.substitute(bindings_of(kernel, default_config(kernel)));
  };
  return guards.alignment.empty() && std::ranges::all_of(guards.conditions, always) &&
         std::ranges::all_of(assumptions, implied) && std::ranges::all_of(kernel.constraints, unchanged);
}

}  // namespace winnow
