// Finds the inputs that a variant leaves out, where its results do not show it.
//
// The best match, the first hit or the largest value is nearly always the same without a few of the candidates. So two
// kinds of input are suspect: those that the variant never touches, and the last element of a buffer if the variant
// reads it to no effect, as when it stages a whole table and its loop has no tail. The default then runs once more,
// with the suspects marked. They do no harm if it too only copies them, or drops what it computes from them.
//
// A search that ends at its first hit reads less if it takes smaller steps. So an input is no suspect either if the
// variant does use it on other data.
#pragma once

#include "verify/witness/machine.hpp"

namespace winnow::witness {

/// Marks the last element that the default's run has read of each buffer that it does not write.
Marker marker_of_last_inputs(const Run& standard, const Workload& workload);

/// A launch, and a run of its whole grid.
struct Ran {
  const Launch& launch;
  const Run& run;
};

/// Takes both kernels' runs with those options and hints, of which the variant's has had `marker_of_last_inputs`. If
/// suspect inputs reach a result or a branch of the default, returns the name of the first in their buffer.
std::optional<std::string> needed_input_left_out(Ran standard, Ran variant, const Workload& workload,
                                                 const RunOptions& options, const Hints& hints);

}  // namespace winnow::witness
