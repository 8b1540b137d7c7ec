// How the memory that a variant leaves differs from the default's.
#pragma once

#include "verify/witness/machine.hpp"

namespace winnow::witness {

struct Difference {
  enum class Kind { footprint, operands, known_value, symbolic_value };
  Kind kind = Kind::footprint;
  size_t buffer = 0;
  std::string text;
};

/// The first in each buffer. Of runs that left blocks out, only what both have stored is compared. Under the real
/// algebra, known floating values may differ by the workload's tolerance.
std::vector<Difference> differences(Run& standard, Run& variant, const Workload& workload, bool whole_grid);

}  // namespace winnow::witness
