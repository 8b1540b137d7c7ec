#include "core/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace winnow {
namespace {

/// Warming up goes on while each batch is faster than the one before by over this fraction.
constexpr double kSettled = 0.01;
/// Timing stops when the standard error is at most this fraction of the time.
constexpr double kWantedError = 0.002;
/// A slow kernel gets fewer samples rather than more than this many milliseconds.
constexpr double kLongestMs = 300;
/// A few short samples often fall on one step of the timer, and so seem precise. They must add up to this much.
constexpr double kShortestMs = 0.25;

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Summary summarize(std::span<const double> samples) {
  if (samples.empty()) return {};
  std::vector<double> values(samples.begin(), samples.end());
  const double median = median_of(values);
  for (double& value : values) value = std::abs(value - median);
  // For normal noise, the deviation is 1.4826 median absolute deviations, and a median's error 1.2533 times a mean's.
  return {median, 1.4826 * 1.2533 * median_of(values) / std::sqrt(static_cast<double>(values.size()))};
}

Summary summarize_launches(std::span<const double> samples) {
  if (samples.empty()) return {};
  std::vector<double> values(samples.begin(), samples.end());
  std::ranges::sort(values);
  const size_t trimmed = (values.size() + 1) / 4;
  const std::span<const double> middle = std::span(values).subspan(trimmed, values.size() - 2 * trimmed);
  const auto kept = static_cast<double>(middle.size());
  const double mean = std::reduce(middle.begin(), middle.end()) / kept;
  // A trimmed mean's error follows from all samples, with the outer ones moved to the nearest that is kept.
  double squares = 0;
  for (const double sample : samples) squares += std::pow(std::clamp(sample, middle.front(), middle.back()) - mean, 2);
  return {mean, std::sqrt(squares) / kept};
}

bool has_settled(double earlier_median, double later_median) { return later_median >= earlier_median * (1 - kSettled); }

bool has_enough(std::span<const double> samples, double hopeless) {
  if (samples.size() < 3) return false;
  if (hopeless > 0 && std::ranges::min(samples) > hopeless) return true;
  const Summary summary = summarize_launches(samples);
  const double total = std::reduce(samples.begin(), samples.end());
  return total > kLongestMs ||
         (samples.size() >= 5 && total >= kShortestMs && summary.error <= kWantedError * summary.value);
}

}  // namespace winnow
