// From probes that have passed and failed to the conditions under which a variant may run.
#pragma once

#include "verify/domain.hpp"

namespace winnow::verify {

/// Conditions that hold at the tuned point and at none of the `failed` ones, and that give up as few of the `passed`
/// ones as they can. They are a guess, until new probes within them have all passed.
std::vector<Expr> explain_failures(const Domain& domain, const std::set<Point>& passed, const std::set<Point>& failed);

/// Bounds on each scalar and on each buffer's count, as far out as the `passed` points go.
std::vector<Expr> reach_of(const Domain& domain, const std::set<Point>& passed);

bool all_hold(std::span<const Expr> conditions, const Bindings& values);

}  // namespace winnow::verify
