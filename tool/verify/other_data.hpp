// Looks for data on which a variant fails, at sizes where it has passed with the workload's.
#pragma once

#include "verify/examiner.hpp"

namespace winnow::verify {

/// Runs the witness on `hard_steering_data` at each of `points`. A rare value that gives a comparison a new outcome is
/// then also tried alone, at several places. Returns the first probe that refutes the variant, or at which it alone
/// does not end or cannot be followed.
std::optional<std::pair<Probe, witness::Finding>> failure_on_other_data(const Subject& subject, Examiner& examiner,
                                                                        const std::set<Point>& points, bool lossy);

}  // namespace winnow::verify
