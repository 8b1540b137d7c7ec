// Puts single probes to the witness and to the GPU, and words what they find.
#pragma once

#include "verify/verifier.hpp"

namespace winnow::verify {

struct Probe {
  Point point;
  Variation variation;
  bool whole_grid = true;
};

class Examiner {
 public:
  /// How much the witness may do for one kernel of one probe: about a tenth of a second, and some seconds.
  static constexpr int64_t kUsualWork = 4'000'000, kUtmostWork = 120'000'000;

  Examiner(const Subject& subject, const GpuCheck& on_gpu, size_t jobs)
      : subject_(subject), on_gpu_(on_gpu), jobs_(jobs) {}

  std::vector<witness::Finding> witness(std::span<const Probe> probes, int64_t work_limit = kUsualWork);
  witness::Finding witness(const Probe& probe, int64_t work_limit = kUsualWork) {
    return witness({&probe, 1}, work_limit).front();
  }
  /// The first probe whose finding passes `test`, with that finding. Later ones may not be run.
  std::optional<std::pair<Probe, witness::Finding>> first_finding(std::span<const Probe> probes,
                                                                  bool (*test)(const witness::Finding&));
  bool has_gpu() const { return static_cast<bool>(on_gpu_); }
  GpuFinding on_gpu(const Probe& probe);

  /// A symbolic difference is easier to believe with numbers. This looks for inputs that give some.
  std::optional<std::string> example_in_numbers(const Probe& probe, bool thorough);
  /// `at n=100, with inputs of both signs, y[0] is 1 instead of 2`
  std::string describe(const Probe& probe, const std::string& detail) const;

  const witness::Hints& hints() const { return hints_; }
  int probes() const { return probes_; }
  double spread() const { return spread_; }

 private:
  const Subject& subject_;
  const GpuCheck& on_gpu_;
  size_t jobs_;
  witness::Hints hints_;
  int probes_ = 0;
  double spread_ = 0;
};

/// Whether the finding speaks against the variant, and not just fails to speak for it.
bool is_refutation(const witness::Finding& finding);

}  // namespace winnow::verify
