// Inputs on which a fault cannot hide. The workload's own data is what is timed, but it is often the worst for a check:
// all of one sign, of one magnitude, or all the same.
#pragma once

#include "verify/subject.hpp"

namespace winnow::verify {

/// Inputs for a comparison of numbers, on the GPU or in the witness: outputs that start as garbage, and floating inputs
/// of both signs, of many magnitudes and with outliers. Data that steers the kernel stays as it is. The first variation
/// has inputs of both signs.
std::vector<Variation> hard_numeric_inputs(const Subject& subject, const witness::Hints& hints);
/// If the witness has followed the kernel, only this many of those, from the first on, are worth running on the GPU.
inline constexpr size_t kBasicHardInputs = 3;

/// Inputs with one value throughout each buffer. The least, in those that steer the kernel, fills a counter or a bin as
/// far as it can be. The greatest, in all integer inputs, does so to a sum. Each is left out if there is no such input.
std::vector<Variation> skewed_data(const Subject& subject);

/// The same value in all inputs, so that a comparison of keys or strings does not end early. None if the kernel
/// compares no data.
std::optional<Variation> equal_data(const Subject& subject);

/// For an input with a value here and there: some inputs for `point` that have it once, each at another place. A flag
/// that many threads raise shows the loss of none of them. For any other input, none.
std::vector<Variation> once_each(const Subject& subject, const Point& point, const Variation& sprinkled);

/// Inputs for the witness at `point`, with other values for all the data that steers the kernel. If the kernel is
/// `lossy` (see `witness::Finding`), its other data also gets ties, single outliers, and the constants that the code
/// compares with. The default may fail on some of these inputs.
std::vector<Variation> hard_steering_data(const Subject& subject, const Point& point, const witness::Hints& hints,
                                          bool lossy);

/// Inputs for the witness at `point`, for a capture with pointers in its data. Each changes one stored integer that
/// steers the kernel, or turns one stored pointer from an input to an output.
std::vector<Variation> other_stored_values(const Subject& subject, const Point& point, const witness::Hints& hints);

/// A few inputs for the GPU, each of which lowers one stored integer. They need no larger buffers than the capture has.
std::vector<Variation> smaller_stored_sizes(const Subject& subject, const Point& point);

}  // namespace winnow::verify
