// Runs probes in the witness and on the GPU, counts them, and describes what they find.
#pragma once

#include "verify/verifier.hpp"

namespace winnow::verify {

/// One comparison of the variant with the default.
struct Probe {
  Point point;
  Variation variation;
  bool whole_grid = true;  ///< Otherwise the witness runs only a few blocks. The GPU always runs all of them.
};

class Examiner {
 public:
  /// How much the witness may do for one kernel of one probe: about a tenth of a second, and some seconds.
  static constexpr int64_t kUsualWork = 4'000'000, kUtmostWork = 120'000'000;

  /// `subject` and `on_gpu` must outlive this. The witness runs up to `jobs` probes at once.
  Examiner(const Subject& subject, const GpuCheck& on_gpu, size_t jobs)
      : subject_(subject), on_gpu_(on_gpu), jobs_(jobs) {}

  /// The witness's finding for each probe. Where there can be no such workload, the finding is that the default fails.
  std::vector<witness::Finding> witness(std::span<const Probe> probes, int64_t work_limit = kUsualWork);
  witness::Finding witness(const Probe& probe, int64_t work_limit = kUsualWork) {
    return witness({&probe, 1}, work_limit).front();
  }
  /// The first probe whose finding passes `test`, with that finding. The findings are tested in order, and later probes
  /// may not be run.
  std::optional<std::pair<Probe, witness::Finding>> first_finding(
      std::span<const Probe> probes, const std::function<bool(const witness::Finding&)>& test);
  bool has_gpu() const { return static_cast<bool>(on_gpu_); }
  /// The GPU's finding. There must be a GPU.
  GpuFinding on_gpu(const Probe& probe);

  /// A symbolic difference is easier to believe with numbers. This runs the probe in the witness with known inputs, and
  /// describes the first difference, if there is one. A probe of the workload's own inputs is also run with one set of
  /// hard inputs or, if `thorough`, with all of them.
  std::optional<std::string> example_in_numbers(const Probe& probe, bool thorough);
  /// Puts the probe's point and inputs before `detail`: `at n=100, with inputs of both signs, y[0] is 1 instead of 2`.
  std::string describe(const Probe& probe, const std::string& detail) const;

  /// What the witness has learnt of the kernels so far.
  const witness::Hints& hints() const { return hints_; }
  /// How many probes have been run, in the witness and on the GPU together.
  int probes() const { return probes_; }
  /// The largest spread of the default's own runs, among the probes that have passed on the GPU.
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
