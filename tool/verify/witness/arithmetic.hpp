// The operations that each lane does alone, on known and on symbolic numbers.
#pragma once

#include <span>

#include "verify/witness/code.hpp"
#include "verify/witness/extrema.hpp"

namespace winnow::witness {

/// Which floating expressions get the same symbolic bits.
enum class Algebra {
  exact,  ///< Those that round alike. Adding zero is taken to change nothing.
  real,   ///< Those that are equal over the real numbers: they are evaluated modulo a prime.
};

struct Arithmetic {
  Algebra algebra = Algebra::exact;
  Extrema extrema;
  int64_t work = 0;  ///< The work that floating steps have taken, beyond the one unit that every step counts.

  /// Computes a lanewise step. `results` must overlap no operand, and only their `active` lanes mean anything.
  void compute(const Step& step, std::span<const Lanes* const> operands, Mask active, std::span<Lanes> results);
  /// One lane of a step of two operands, as an atomic or a warp's reduction needs it.
  Number combine(const Step& step, const Number& first, const Number& second);
};

/// Sets the bits of the results of a step on integers or predicates.
void compute_integers(const Step& step, const std::array<const Lanes*, 4>& operands, std::span<Lanes> results);

/// Whether the step is a product of 32 bits that, in one of the lanes, fits in them neither with a sign nor without.
bool overflows(const Step& step, std::span<const Lanes* const> operands, Mask lanes);

/// One lane of a step on one floating number, with `op` in place of the step's own. The lineage is left to the caller.
Number compute_real(const Step& step, Op op, Algebra algebra, const Number& a, const Number& b = {},
                    const Number& c = {});
/// A fast path for sums and products of floats and doubles. It sets the bits of `out` in those `active` lanes whose
/// operands are all known or all symbolic, and returns those lanes. The others are left to `compute_real`.
Mask compute_plain_floats(const Step& step, Algebra algebra, const std::array<const Lanes*, 4>& in, Mask active,
                          Lanes& out);
/// One lane of a `cvt`.
Number convert(const Step& step, Algebra algebra, const Number& from);
/// The value by which a floating number is compared. A symbolic one is always finite.
double ordered_value(ScalarType type, const Number& number);

}  // namespace winnow::witness
