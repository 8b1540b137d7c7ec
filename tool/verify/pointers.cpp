#include "verify/pointers.hpp"

#include <algorithm>

namespace winnow::verify {
namespace {

using witness::Finding;

constexpr size_t kMostPairs = 8;

class Arrangements {
 public:
  Arrangements(const Subject& subject, Examiner& examiner, std::span<const Probe> samples)
      : subject_(subject), examiner_(examiner), samples_(samples) {}

  bool allows(const Variation& arrangement) {
    if (samples_.empty()) return false;
    std::vector<Probe> probes(samples_.begin(), samples_.end());
    for (Probe& probe : probes) probe.variation = arrangement;
    const auto is_bad = [](const Finding& one) {
      return one.kind != Finding::Kind::same && one.kind != Finding::Kind::too_large;
    };
    if (const auto failure = examiner_.first_finding(probes, is_bad)) {
      refuted_ = refuted_ || is_refutation(failure->second);
      return false;
    }
    if (!examiner_.has_gpu()) return true;
    const GpuFinding::Kind kind = examiner_.on_gpu({subject_.domain().tuned(), arrangement}).kind;
    refuted_ = refuted_ || kind == GpuFinding::Kind::differs;
    return kind == GpuFinding::Kind::same;
  }

  bool refuted() const { return refuted_; }

 private:
  const Subject& subject_;
  Examiner& examiner_;
  std::span<const Probe> samples_;
  bool refuted_ = false;
};

/// An output and another buffer of the same kind, which a caller might pass for both.
std::vector<PointerPair> likely_pairs(const Workload& workload, const Guards& guards) {
  std::vector<PointerPair> pairs;
  for (const auto& [first, output] : guards.extents)
    for (const auto& [second, other] : guards.extents) {
      const Buffer &a = workload.buffers[workload.buffer_of.at(first)],
                   &b = workload.buffers[workload.buffer_of.at(second)];
      if (output.written && !other.written && output.before == 0 && other.before == 0 && output.bytes == other.bytes &&
          a.layout == b.layout && a.compared == Compared::by_element && pairs.size() < kMostPairs)
        pairs.emplace_back(second, first);
    }
  return pairs;
}

}  // namespace

bool guard_pointers(const Subject& subject, Examiner& examiner, std::span<const Probe> samples, Guards& guards) {
  Arrangements arrangements(subject, examiner, samples);
  const Workload workload = subject.workload_at({});
  Names optional;
  for (const std::string& name : subject.flow().optional)
    if (workload.buffer_of.contains(name)) optional.insert(name);

  Variation allowed;
  for (const std::string& name : optional)
    if (arrangements.allows({.null = {name}})) allowed.null.insert(name);
  if (allowed.null.size() > 1 && !arrangements.allows(allowed)) allowed.null.clear();
  for (const std::string& name : optional)
    if (!allowed.null.contains(name)) guards.conditions.push_back(Expr::make(Op::not_equal, {Expr::name(name), 0}));

  for (const PointerPair& pair : likely_pairs(workload, guards))
    if (arrangements.allows({.same = {pair}})) guards.may_be_same.push_back(pair);
  // A caller may use several of them at once. Two outputs are never allowed to be one.
  std::map<std::string, std::string> output_for;
  for (const auto& [input, output] : guards.may_be_same)
    if (output_for.try_emplace(input, output).second) allowed.same.emplace_back(input, output);
  allowed.null.clear();
  if (allowed.same.size() > 1 && !arrangements.allows(allowed)) guards.may_be_same.resize(1);
  return arrangements.refuted();
}

}  // namespace winnow::verify
