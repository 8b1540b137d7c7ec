// Which pointers may be null, and which may be one and the same. The workload shows neither, but a program may do both.
#pragma once

#include "verify/examiner.hpp"

namespace winnow::verify {

/// Tries each such arrangement at `samples`, which have passed with the workload's own, and adds what it finds to
/// `guards`. Without samples, no arrangement is allowed. Returns whether any has shown the variant to be wrong.
bool guard_pointers(const Subject& subject, Examiner& examiner, std::span<const Probe> samples, Guards& guards);

}  // namespace winnow::verify
