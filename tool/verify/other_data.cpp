#include "verify/other_data.hpp"

#include <algorithm>

#include "verify/hard_inputs.hpp"

namespace winnow::verify {
namespace {

using witness::Coverage;
using witness::Finding;

/// At most this many rare values are tried alone.
constexpr size_t kMostTriedAlone = 8;

/// The variant has ended at these points with the workload's data, so one that does not now may hang.
bool is_failure(const Finding& finding) { return is_refutation(finding) || finding.stops_alone; }

}  // namespace

std::optional<std::pair<Probe, Finding>> failure_on_other_data(const Subject& subject, Examiner& examiner,
                                                               const std::set<Point>& points, bool lossy) {
  std::vector<Probe> probes;
  for (const Point& point : points)
    for (Variation& variation : hard_steering_data(subject, point, examiner.hints(), lossy))
      probes.push_back({point, std::move(variation)});
  std::vector<Coverage> coverage;
  auto found = examiner.first_finding(probes, [&](const Finding& finding) {
    coverage.push_back(finding.coverage);
    return is_failure(finding);
  });
  if (found || probes.empty()) return found;

  const Point largest =
      std::ranges::max(points, {}, [&](const Point& point) { return subject.domain().volume(point); });
  const Coverage usual = examiner.witness({largest, {.all_known = true}}).coverage;
  std::map<std::string, Coverage> seen;  // By input, since two may share a comparison.
  std::vector<Probe> alone;
  for (size_t i = 0, tried = 0; i < probes.size() && tried < kMostTriedAlone; ++i) {
    if (probes[i].point != largest) continue;
    std::vector<Variation> variations = once_each(subject, largest, probes[i].variation);
    if (variations.empty()) continue;
    const std::string& input = variations.front().twists.begin()->first;
    if (!witness::adds_to(seen.try_emplace(input, usual).first->second, coverage[i])) continue;
    ++tried;
    for (Variation& variation : variations) alone.push_back({largest, std::move(variation)});
  }
  return examiner.first_finding(alone, is_failure);
}

}  // namespace winnow::verify
