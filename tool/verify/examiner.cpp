#include "verify/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/parallel.hpp"
#include "verify/hard_inputs.hpp"

namespace winnow::verify {

using witness::Finding;

bool is_refutation(const Finding& finding) {
  return finding.kind == Finding::Kind::differs || finding.kind == Finding::Kind::other_expression ||
         finding.kind == Finding::Kind::rounds_otherwise;
}

// Each probe starts from the same hints, so that the findings do not depend on which thread is quicker.
std::vector<Finding> Examiner::witness(std::span<const Probe> probes, int64_t work_limit) {
  std::vector<Finding> findings(probes.size());
  std::vector<witness::Hints> hints(probes.size(), hints_);
  // The largest start first, so that no thread is left with one of them when the others are done.
  std::vector<std::pair<double, size_t>> by_volume;
  by_volume.reserve(probes.size());
  for (const Probe& probe : probes) by_volume.emplace_back(subject_.domain().volume(probe.point), by_volume.size());
  std::ranges::sort(by_volume, std::greater());
  parallel_for(probes.size(), jobs_, [&](size_t turn) {
    const size_t i = by_volume[turn].second;
    const Probe& probe = probes[i];
    try {
      findings[i] = subject_.compare(
          subject_.workload_at(probe.point, probe.variation),
          {.whole_grid = probe.whole_grid, .all_known = probe.variation.all_known, .work_limit = work_limit}, hints[i]);
    } catch (const Error& error) {
      findings[i] = {Finding::Kind::default_fails, error.diagnostic().message};
    }
  });
  for (size_t i = 0; i < probes.size(); ++i) {
    // A probe that fails may have strayed into data that no good launch steers by.
    if (findings[i].kind == Finding::Kind::default_fails || is_refutation(findings[i]) ||
        !probes[i].variation.same.empty() || probes[i].variation.stored)
      continue;
    hints_.concrete.merge(hints[i].concrete);
    hints_.written.merge(hints[i].written);
    hints_.cell.merge(hints[i].cell);
  }
  probes_ += static_cast<int>(probes.size());
  return findings;
}

std::optional<std::pair<Probe, Finding>> Examiner::first_finding(std::span<const Probe> probes,
                                                                 const std::function<bool(const Finding&)>& test) {
  for (size_t first = 0, count = 2; first < probes.size(); first += count, count *= 2) {
    const std::vector<Finding> findings = witness(probes.subspan(first, std::min(count, probes.size() - first)));
    if (const auto found = std::ranges::find_if(findings, test); found != findings.end())
      return std::pair(probes[first + (found - findings.begin())], *found);
  }
  return std::nullopt;
}

GpuFinding Examiner::on_gpu(const Probe& probe) {
  Workload workload;
  try {
    workload = subject_.workload_at(probe.point, probe.variation);
  } catch (const Error& error) {
    return {GpuFinding::Kind::default_fails, error.diagnostic().message};
  }
  ++probes_;
  GpuFinding finding = on_gpu_(workload);
  if (finding.kind == GpuFinding::Kind::same) spread_ = std::max(spread_, finding.spread);
  return finding;
}

std::optional<std::string> Examiner::example_in_numbers(const Probe& probe, bool thorough) {
  std::vector<Probe> probes = {probe};
  probes.front().variation.all_known = true;
  if (probe.variation.description.empty())
    for (Variation& variation : hard_numeric_inputs(subject_, hints_))
      probes.push_back({probe.point, std::move(variation), probe.whole_grid});
  if (!thorough) probes.resize(std::min<size_t>(probes.size(), 2));
  const auto found = first_finding(probes, [](const Finding& one) {
    return one.kind == Finding::Kind::differs || one.kind == Finding::Kind::rounds_otherwise;
  });
  return found ? std::optional(describe(found->first, found->second.detail)) : std::nullopt;
}

std::string Examiner::describe(const Probe& probe, const std::string& detail) const {
  const std::string sizes = to_string(subject_.domain().values_at(probe.point)), &inputs = probe.variation.description;
  return fmt::format("{}with {}, {}", sizes.empty() ? "" : "at " + sizes + ", ",
                     inputs.empty() ? "the workload's inputs" : inputs, detail);
}

}  // namespace winnow::verify
