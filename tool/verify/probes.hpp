// Chooses the points at which a variant is tried: small and large ones, odd and round ones, and each side of every
// threshold in the code, along each axis and together.
#pragma once

#include "verify/envelope.hpp"

namespace winnow::verify {

/// The witness runs whole grids on buffers with up to this many elements in all.
inline constexpr double kSmallVolume = 1 << 17;
/// For the base and for aimed probes, it does so up to this many times that volume.
inline constexpr double kAimedGrowth = 8;

/// The points of one round of probes.
struct ProbePlan {
  Point base;                  ///< The smallest point that is as round as the tuned one. Most others start from it.
  std::set<Point> all;         ///< Every point, with the base and those of the sets below.
  std::set<Point> neighbours;  ///< The points just above the base, which are less round.
  std::set<Point> aimed;    ///< The points that test a threshold or a suspicion, so that no other can stand for them.
  std::set<Point> extreme;  ///< The points far out in a scalar's type. If it bounds a loop, their runs may never end.
};

/// Chooses points that meet `conditions` and the domain's requirements. The conditions are a guess at why the failed
/// points have failed, and some of the new points test that guess. The same arguments give the same plan.
ProbePlan choose_probes(const Domain& domain, std::span<const Expr> conditions, const Outcomes& outcomes);

}  // namespace winnow::verify
