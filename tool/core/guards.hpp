// The envelope of a table entry: the launches at which its variant has been shown to be right.
#pragma once

#include <vector>

#include "core/expr.hpp"

namespace winnow {

/// The bytes that a kernel may touch through one pointer.
struct Extent {
  int64_t before = 0;  ///< Below the pointer.
  Expr bytes;          ///< From the pointer on.
  bool written = false;

  bool operator==(const Extent&) const = default;
};

using PointerPair = std::pair<std::string, std::string>;

/// When a variant may run, beyond what its `where` clauses and the hardware say.
struct Guards {
  std::vector<Expr> conditions;           ///< Over the launch's scalars, and its pointers as numbers.
  std::map<std::string, int> alignment;   ///< In bytes, by pointer argument.
  std::map<std::string, Extent> extents;  ///< One that is written must overlap no other,
  std::vector<PointerPair> may_be_same;   ///< unless the two are listed here and are the same pointer.

  bool operator==(const Guards&) const = default;
};

/// What an envelope rests on.
struct Evidence {
  int probes = 0;
  std::string unfollowed;  ///< Why the witness could not vouch for the variant. Empty if it could.
};

/// The same conditions, each said once: for each scalar one range and one divisor, or its only value. Those come first,
/// so that the rest is evaluated only on values that cannot overflow it.
std::vector<Expr> simplified(const std::vector<Expr>& conditions);

/// The pairs of pointers that must not overlap.
std::vector<PointerPair> pairs_kept_apart(const Guards& guards);
bool may_be_same(const Guards& guards, const PointerPair& pair);

/// Such as `64 <= n <= 4096, n % 64 == 0, x aligned to 16, y apart from x`. Empty if there are no guards.
std::string to_string(const Guards& guards);

}  // namespace winnow
