// The GPU as an evaluator: it checks a variant against the default, and times it.
#pragma once

#include <atomic>

#include "measure/gpu_group.hpp"
#include "tune/scenario.hpp"

namespace winnow {

class Measurer : public Evaluator {
 public:
  /// `samples` is the most launches to time for one configuration. Only an exploration sets it.
  Measurer(const Settings& settings, Cache& cache, Scenario& scenario, GpuGroup& workers,
           std::optional<int> samples = {});
  /// Starts to time the default in the background, because setting the workload up on the GPU takes a while.
  void start();
  std::vector<Trial> evaluate(std::span<const Config> configs, Fidelity fidelity) override;

 private:
  /// Takes the trial from the cache, or else makes it on a GPU and stores it.
  Trial measure(const Config& config);
  Trial run_on_gpu(const Config& config);

  const Settings& settings_;
  Cache& cache_;
  Scenario& scenario_;
  GpuGroup& workers_;
  int samples_;
  std::string context_;  ///< What a measurement depends on, beside its configuration.
  std::mutex mutex_;
  GpuSession::SettingPtr setting_;
  std::atomic<double> best_ms_ = 0;
  std::future<void> started_;
};

/// Turns a worker's answer into a trial, whose time is the mean of the middle half of the samples.
Trial trial_of(const Config& config, Fidelity fidelity, const worker::Outcome& outcome);

/// What a worker needs before it can check variants: `workload`, and the launch that makes the outputs to compare with.
/// `reference` is the compiled default.
GpuSession::SettingPtr setting_for(const Scenario& scenario, const GpuGroup& workers, const Workload& workload,
                                   const Variant& reference);
/// Runs the default of `setting`. Throws Unsupported if it fails, since there is then nothing to compare variants with.
void require_reference(const Scenario& scenario, GpuGroup& workers, const GpuSession::SettingPtr& setting);

/// Whether a failure may be the fault of another program on the GPU, which can delay a launch or take its memory. Such
/// a trial is not cached, so the next run makes it again.
bool may_be_fault_of_machine(Status status);

}  // namespace winnow
