// What a variant may silently assume about sizes, and how verifying it at other sizes lifts those assumptions.
#pragma once

#include "core/kernel_spec.hpp"

namespace winnow {

/// The sizes leave the remainder that they left when the variant was verified.
struct Assumption {
  Expr numerator, divisor;
  int64_t remainder = 0;
  Expr condition() const { return equals(numerator % divisor, remainder); }
};

/// One for every divisor and stride that follows a tunable, in the launch and in the kernel. A `vector_width` over 1
/// says that the variant moves that many elements at once, so that any scalar may be a pitch that it must divide.
std::vector<Assumption> assumptions_of(const KernelSpec& kernel, const Config& config, const Bindings& scalars,
                                       int vector_width);

/// Bounds on the sizes, for a variant that starts fewer threads than the default whatever the size and has no stride.
std::vector<Expr> coverage_bounds(const KernelSpec& kernel, const Config& config, const Bindings& scalars);

enum class Verdict {
  same,
  differs,
  unknown,  ///< The default itself fails at that size, or the size is not allowed.
};

struct Prober {
  /// All the scalars when one is given another value, or none if that is not allowed.
  std::function<std::optional<Bindings>(const std::string& scalar, int64_t value)> resize;
  std::function<Verdict(const std::string& scalar, int64_t value)> verify;
  Names adjustable;
};

/// The assumptions that are left after trying sizes that break them.
std::vector<Assumption> lift_assumptions(std::vector<Assumption> assumptions, const Bindings& scalars,
                                         const Prober& prober);

}  // namespace winnow
