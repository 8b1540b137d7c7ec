// Chooses the points at which a variant is tried: small and large ones, odd and round ones, and each side of every
// threshold in the code, along each axis and together.
#pragma once

#include "verify/domain.hpp"

namespace winnow::verify {

/// The witness runs whole grids on buffers with up to this many elements in all.
inline constexpr double kSmallVolume = 1 << 17;
/// And on this many times as much for the base and for aimed probes.
inline constexpr double kAimedGrowth = 8;

struct Probes {
  Point base;                  ///< The smallest point that is as round as the tuned one.
  std::set<Point> all;         ///< The base too.
  std::set<Point> neighbours;  ///< Those just above the base, and less round.
  std::set<Point> aimed;       ///< Those at a threshold, which no other can stand for.
  std::set<Point> wild;        ///< Those at a far end of a type, which may never end if the scalar bounds a loop.
};

/// All of them meet `conditions`, which are meant to explain the `failed` points.
Probes choose_probes(const Domain& domain, std::span<const Expr> conditions, const std::set<Point>& failed);

}  // namespace winnow::verify
