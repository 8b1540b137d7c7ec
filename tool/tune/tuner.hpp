// The top of this folder. For each kernel it searches every workload on every GPU, chooses one value for each fixed
// tunable, and writes the winners to the lock file.
#pragma once

#include "lock/lock_file.hpp"
#include "tune/sweep.hpp"

namespace winnow {

enum class Retune {
  everything,
  what_is_needed,  ///< As a build does: what the lock file lacks, has stale, or could now have better.
};

class Tuner {
 public:
  /// `done` is given the result of each search.
  Tuner(const Settings& settings, Reporter& reporter, Cache& cache, Compilers& compilers, GpuPool& pool,
        ResultSink done);

  /// Gets a worker for the first of `gpus` ready in the background, which takes about as long as a parse. It is only a
  /// head start: what fails here fails again, and is reported, where it is needed.
  [[nodiscard]] std::future<void> warm_up(const Toolkit& toolkit, const std::vector<model::Gpu>& gpus);

  /// Tunes each of `kernels` for all its workloads on all of `gpus`, and puts the winners in the lock file. Returns
  /// the kernels that have turned out not to be tunable.
  std::vector<Refusal> tune(Source& source, std::span<const size_t> kernels, const std::vector<model::Gpu>& gpus,
                            Retune retune);
  /// Like `tune`, but with one search over the product of the kernels' spaces, for the sum of their times. The kernels
  /// must have equally many workloads, and one that cannot be tuned ends the whole with an exception.
  void tune_jointly(Source& source, std::span<const size_t> kernels, const std::vector<model::Gpu>& gpus);

 private:
  void tune_kernel(Source& source, size_t index, const std::vector<model::Gpu>& gpus, Retune retune);
  Means means_for(const model::Gpu& gpu);
  std::unique_ptr<Funnel> funnel_for(Source& source, size_t index, const std::vector<model::Gpu>& gpus, size_t g,
                                     size_t workload, const std::optional<Config>& pinned, int64_t kept_back);
  void conclude(Source& source, const KernelSpec& kernel, std::span<Sweep> sweeps, const Config& base, Retune retune);

  const Settings& settings_;
  Reporter& reporter_;
  Cache& cache_;
  Compilers& compilers_;
  GpuPool& pool_;
  ResultSink done_;
};

}  // namespace winnow
