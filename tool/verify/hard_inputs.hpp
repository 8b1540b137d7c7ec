// Inputs on which a fault cannot hide. The workload's own data is what is timed, but it is often the worst for a check:
// all of one sign, of one magnitude, or all the same.
#pragma once

#include "verify/subject.hpp"

namespace winnow::verify {

/// For a check by values: outputs that start as garbage, and floating inputs of both signs, of many magnitudes and with
/// outliers. Data that steers the kernel stays as it is. The first has inputs of both signs; the first `kPlainInputs`
/// are what is worth running after the witness has followed the kernel.
std::vector<Variation> hard_values(const Subject& subject, const witness::Hints& hints);
inline constexpr size_t kPlainInputs = 3;

/// All data that picks an address is the same, so that whatever counts by it gets as full as it can. None if no data
/// does.
std::optional<Variation> skewed_data(const Subject& subject);

/// For the witness at one point: other values for all the data that steers the kernel, and for a `lossy` kernel, single
/// outliers and the constants that it compares with. The default may fail on some of them.
std::vector<Variation> hard_data(const Subject& subject, const Point& point, const witness::Hints& hints, bool lossy);

}  // namespace winnow::verify
