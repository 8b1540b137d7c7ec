// What the probes of one variant have shown so far, point by point.
#pragma once

#include "verify/envelope.hpp"
#include "verify/verifier.hpp"

namespace winnow::verify {

/// What the witness, and perhaps the GPU, has found at one point.
struct ProbeResult {
  witness::Finding finding;
  bool whole_grid = false;           ///< The witness has run the whole grid, and not just a few blocks.
  std::optional<GpuFinding> on_gpu;  ///< None if the GPU has not run this point.
  Variation variation;               ///< The inputs that the witness's finding is about.

  /// Whether the envelope must leave the point out, be it for the variant's fault or the default's. A probe that was
  /// too large for the witness has not failed.
  bool has_failed() const;
  /// Whether the witness has found the same results on the whole grid, and the GPU has not contradicted it.
  bool is_proved() const;
  /// Whether the witness or the GPU has run the whole grid, and neither has failed.
  bool has_passed_whole() const;
  bool differs_on_gpu() const;
};

using ProbeResults = std::map<Point, ProbeResult>;

/// The points whose results pass `test`.
std::set<Point> points_where(const ProbeResults& results, const std::function<bool(const ProbeResult&)>& test);

/// Sorts the points into passed, failed and sampled ones. The `tuned` point always counts as passed.
Outcomes outcomes_of(const ProbeResults& results, const Point& tuned);

/// The point that makes the best counter-example: the smallest at which the variant is at fault, preferring those that
/// the witness has run whole. None if no result speaks against the variant.
std::optional<Point> clearest_refutation(const ProbeResults& results, const Domain& domain);

}  // namespace winnow::verify
