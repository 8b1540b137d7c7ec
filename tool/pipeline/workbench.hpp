// What all the stages of one run share: the settings, the cache, the compilers and the GPU.
#pragma once

#include <future>

#include "compile/nvrtc_pool.hpp"
#include "measure/gpu_session.hpp"
#include "pipeline/gpus.hpp"
#include "store/cache.hpp"

namespace winnow {

struct Settings {
  enum class Measure { where_present, local, none };

  std::vector<std::string> gpus;
  Measure measure = Measure::where_present;
  std::vector<std::string> replays;  ///< One for all GPUs, or one for each.
  std::optional<int64_t> budget, compile_budget;
  std::optional<double> time_budget;
  std::string strategy = "model";
  uint64_t seed = 0;
  size_t jobs = 1;
  std::string cache, lock, target;
  std::vector<std::string> peers;  ///< The other sources of the build.
  bool flush_l2 = false;
  bool allow_unverified = false;
  double stage_seconds = 300;  ///< The deadline of one parse or compilation.
};

/// `done` is between 0 and 1.
using ProgressSink = std::function<void(const std::string& what, double done)>;

class Workbench {
 public:
  Workbench(Settings settings, DiagnosticSink report, ProgressSink progress);

  const Settings& settings() const { return settings_; }
  Cache& cache() { return cache_; }
  /// Each diagnostic is given once.
  void report(const Diagnostic& diagnostic);
  void progress(const std::string& what, double done) const { progress_(what, done); }

  /// From the cache, or else from NVRTC. Any thread may call it.
  Compiled compile(const Toolkit& toolkit, const CompileJob& job);

  /// Starts the worker in the background, since that takes as long as a parse.
  void look_for_gpu();
  /// Null where there is no GPU, or the settings say not to use it.
  GpuSession* session();
  /// The same, but its absence is an error.
  GpuSession& required_session();
  bool is_present(const model::Gpu& gpu);
  /// A workload as the worker takes it.
  worker::Prepare prepare(const Toolkit& toolkit, const Workload& workload);

 private:
  Settings settings_;
  DiagnosticSink report_;
  ProgressSink progress_;
  Cache cache_;
  std::mutex mutex_;
  std::vector<Diagnostic> reported_;
  std::map<std::string, NvrtcPool> compilers_;
  std::shared_future<std::shared_ptr<GpuSession>> session_;
};

}  // namespace winnow
