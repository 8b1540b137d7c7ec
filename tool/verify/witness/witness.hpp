// The witness: it runs the default and a variant on the CPU, with real scalars and symbolic data, and compares
// what they leave in memory. Equal symbolic results are equal for all data that takes the same branches, so it needs no
// lucky input, and races and stray accesses show whatever the timing.
//
//   PTX --read_code--> Code --run_launch--> Run (memory, hazards) --differences--> Finding
#pragma once

#include "verify/witness/machine.hpp"

namespace winnow::witness {

struct Finding {
  enum class Kind {
    same,
    rounds_otherwise,  ///< The results are equal over the real numbers, and no more.
    other_expression,  ///< A symbolic result differs, or an input is left out. That is a fault, or is beyond the
                       ///< witness.
    differs,           ///< A known result differs, or the variant faults, races or touches other addresses.
    default_fails,     ///< The default faults, races or uses unset memory, so there is nothing to compare with.
    unknown,           ///< A kernel does what the witness cannot follow.
    too_large,         ///< A kernel has passed the limit on work.
  };
  Kind kind = Kind::same;
  std::string detail;
  bool wrote = false;        ///< The default has written something that is compared.
  bool lossy = false;        ///< Results pass through comparisons or masks, so more data should be tried.
  bool falls_short = false;  ///< In a few blocks, one kernel has reached much further into a buffer than the other.
  bool wraps_alone = false;  ///< In a few blocks, a product has overflowed in the variant, and none in the default.
  bool strays = false;       ///< The variant has faulted.
  bool stops_alone = false;  ///< The default has ended with ease, and the variant could not be followed to its end.
  int64_t work = 0;          ///< What both runs took together, in the unit of `RunOptions::work_limit`.
  Coverage coverage;         ///< Of the default's comparisons, and then the variant's.
};

/// Adds `coverage` to `seen`, and returns whether any of it was new.
bool adds_to(Coverage& seen, const Coverage& coverage);

/// Runs the default, `standard`, and the variant on `workload`, and says how they compare. What the runs learn is added
/// to `hints`, which saves later calls on the same kernels from starting over. The algebra of `options` is ignored: it
/// follows from the workload's tolerance.
Finding compare(const Launch& standard, const Launch& variant, const Workload& workload, RunOptions options,
                Hints& hints);

}  // namespace winnow::witness
