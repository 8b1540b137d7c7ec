// From probes that have passed and failed to the conditions under which a variant may run.
#pragma once

#include "verify/domain.hpp"

namespace winnow::verify {

struct Outcomes {
  std::set<Point> passed;  ///< The tuned point among them.
  std::set<Point> failed;
  /// Only a few blocks of these have been seen. They show how far a bound may go, but nothing is lost with them: they
  /// pass as easily where the last rows are left out.
  std::set<Point> sampled;
};

/// Conditions that hold at the tuned point and at none of the failed ones, and that give up as few of the passed ones
/// as they can. They are a guess, until new probes within them have all passed.
std::vector<Expr> explain_failures(const Domain& domain, const Outcomes& outcomes);

/// Bounds on each scalar and on each buffer's count, as far out as the `passed` points go.
std::vector<Expr> reach_of(const Domain& domain, const std::set<Point>& passed);

bool all_hold(std::span<const Expr> conditions, const Bindings& values);

}  // namespace winnow::verify
