// Infers the conditions under which a variant may run from the probes that have passed and failed.
#pragma once

#include "verify/domain.hpp"

namespace winnow::verify {

struct Outcomes {
  std::set<Point> passed;  ///< The tuned point is always among them.
  std::set<Point> failed;
  /// Points that have passed on a few blocks only. A bound may go as far as these, but ruling one out costs nothing:
  /// such a probe also passes if the variant leaves out the last rows.
  std::set<Point> sampled;
};

/// Conditions that hold at the tuned point and at none of the failed ones, and that give up as few of the passed ones
/// as they can. They are a guess, until new probes within them have all passed. A failure that no condition can rule
/// out is left unexplained. They start with those that are `given`, and the points that those rule out count for
/// nothing.
std::vector<Expr> explain_failures(const Domain& domain, Outcomes outcomes, std::vector<Expr> given = {});

/// Conditions that hold each scalar which `conditions` name at its tuned value, unless it is a large size.
std::vector<Expr> pins_for(const Domain& domain, std::span<const Expr> conditions);

/// Bounds on each scalar and on each buffer's count, as far out as the `passed` points go.
std::vector<Expr> reach_of(const Domain& domain, const std::set<Point>& passed);

bool all_hold(std::span<const Expr> conditions, const Bindings& values);

}  // namespace winnow::verify
