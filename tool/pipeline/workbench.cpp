#include "pipeline/workbench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/embedded.hpp"
#include "support/hash.hpp"

namespace winnow {

Workbench::Workbench(Settings settings, DiagnosticSink report, ProgressSink progress)
    : settings_(std::move(settings)),
      report_(std::move(report)),
      progress_(std::move(progress)),
      cache_(settings_.cache, [this](const Diagnostic& warning) { this->report(warning); }) {}

void Workbench::report(const Diagnostic& diagnostic) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(reported_, diagnostic) != reported_.end()) return;
  reported_.push_back(diagnostic);
  report_(diagnostic);
}

Compiled Workbench::compile(const Toolkit& toolkit, const CompileJob& job) {
  const std::string key = hash_of({toolkit.version(), encode(job)});
  if (std::optional<Compiled> cached = decode_compiled(cache_.compilation(key).value_or(""))) return std::move(*cached);
  std::unique_lock lock(mutex_);
  NvrtcPool& pool = compilers_.try_emplace(toolkit.nvrtc, toolkit, settings_.stage_seconds).first->second;
  lock.unlock();
  Compiled compiled = pool.compile(job);
  // A crash or a deadline may be the machine's fault, so the next run tries again.
  if (compiled.status == Status::ok || compiled.status == Status::compile_failed)
    cache_.put_compilation(key, encode(compiled));
  return compiled;
}

void Workbench::look_for_gpu() {
  if (session_.valid() || settings_.measure == Settings::Measure::none || !settings_.replays.empty()) return;
  session_ = std::async(std::launch::async,
                        [] { return std::make_shared<GpuSession>(CommandLine{sibling_program("winnow-worker")}); });
}

GpuSession* Workbench::session() {
  look_for_gpu();
  return session_.valid() && session_.get()->device() ? session_.get().get() : nullptr;
}

GpuSession& Workbench::required_session() {
  if (!session())
    fail_environment(
        "there is no GPU to measure on: " + (session_.valid() ? session_.get()->absence() : "none was looked for"),
        "run on a machine with one, or tune by the model with --measure none");
  return *session();
}

bool Workbench::is_present(const model::Gpu& gpu) { return session() && session()->device()->name == gpu.device; }

worker::Prepare Workbench::prepare(const Toolkit& toolkit, const Workload& workload) {
  const std::string source = fmt::format("{}{}{}", embedded("tool/core/element.hpp"),
                                         embedded("tool/worker/comparison.hpp"), embedded("tool/worker/support.cu"));
  // Without fused multiply-adds, the GPU fills a buffer with exactly what the model reads from it.
  const Compiled support = compile(
      toolkit,
      {source, "", {fmt::format("-arch=sm_{}", required_session().device()->arch), "-std=c++17", "--fmad=false"}});
  if (support.status != Status::ok)
    fail_environment("NVRTC cannot compile for this GPU: " + first_error(support.log),
                     "use a CUDA Toolkit that knows its architecture");
  return {support.cubin, workload.buffers, workload.tolerance};
}

}  // namespace winnow
