// How the memory that a variant leaves differs from the default's.
#pragma once

#include "verify/witness/machine.hpp"

namespace winnow::witness {

struct Difference {
  enum class Kind {
    footprint,       ///< The variant touches other addresses, or needs a greater alignment.
    operands,        ///< A result is the same, but is the minimum or maximum of another set of values.
    known_value,     ///< A result is another number.
    symbolic_value,  ///< A result may be another number: its expression differs.
  };
  Kind kind = Kind::footprint;
  size_t buffer = 0;
  std::string text;
};

/// The first difference in each buffer that has one. Unless both runs were of the `whole_grid`, only what both have
/// stored is compared. Under the real algebra, known floating values may differ by the workload's tolerance, or by the
/// usual one of their type if that is larger.
std::vector<Difference> differences(Run& standard, Run& variant, const Workload& workload, bool whole_grid);

}  // namespace winnow::witness
