// The stopping rule: decides when a kernel has been timed often enough. It sees only numbers, so it needs no GPU.
#pragma once

#include <span>

namespace winnow {

struct Summary {
  double value = 0;
  double error = 0;  ///< The standard error of that value.
};

/// The median. Returns zeros if there are no samples.
Summary summarize(std::span<const double> samples);

/// The mean of the middle half, for times between a GPU's events. Those fall on steps of about 0.2 µs, and the share of
/// the samples on each step tells apart launches whose medians are the same. Returns zeros if there are no samples.
Summary summarize_launches(std::span<const double> samples);

/// Whether a batch of warm-up launches was no faster than the one before: clocks and caches have settled.
bool has_settled(double earlier_median, double later_median);

/// Whether timing can stop, given the samples so far in milliseconds. It can when their summary is precise enough, when
/// they have taken too long in all, or when even the fastest is above `hopeless`. A `hopeless` of 0 sets no such limit.
bool has_enough(std::span<const double> samples, double hopeless);

}  // namespace winnow
