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
      cache_(settings_.cache, sink()) {}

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

void Workbench::look_for_gpus() {
  if (gpus_.valid() || settings_.measure == Settings::Measure::none || !settings_.replays.empty()) return;
  gpus_ = std::async(std::launch::async, [this] {
    return find_gpus(settings_.launchers, settings_.workers, settings_.stage_seconds, sink());
  });
}

std::span<const std::unique_ptr<GpuGroup>> Workbench::present_gpus() {
  look_for_gpus();
  if (!gpus_.valid()) return {};
  return gpus_.get().groups;
}

std::vector<model::Gpu> Workbench::describe_present() {
  std::vector<model::Gpu> gpus;
  for (const std::unique_ptr<GpuGroup>& group : present_gpus()) {
    if (gpus.empty() || group->device().arch >= built_in_gpus().front().arch)
      gpus.push_back(describe_device(group->device()));
    else
      report({Severity::note, {}, fmt::format("{} is too old to be tuned for", group->device().name), {}});
  }
  return gpus;
}

GpuGroup& Workbench::required_gpu() {
  if (present_gpus().empty())
    fail_environment("there is no GPU to measure on: " + (gpus_.valid() ? gpus_.get().absence : "none was looked for"),
                     "run on a machine with one, or tune by the model with --measure none");
  return *present_gpus().front();
}

GpuGroup* Workbench::workers_on(const model::Gpu& gpu) {
  for (const std::unique_ptr<GpuGroup>& group : present_gpus())
    if (group->device().name == gpu.device) return group.get();
  return nullptr;
}

GpuGroup* Workbench::verifier_for(const model::Gpu& gpu) {
  if (GpuGroup* own = workers_on(gpu)) return own->device().replayed ? nullptr : own;
  for (const std::unique_ptr<GpuGroup>& group : present_gpus())
    if (!group->device().replayed) return group.get();
  return nullptr;
}

worker::Prepare Workbench::prepare(const GpuGroup& workers, const Toolkit& toolkit, const Workload& workload) {
  const std::string source = fmt::format("{}{}{}", embedded("tool/core/element.hpp"),
                                         embedded("tool/verify/comparison.hpp"), embedded("tool/worker/support.cu"));
  // Without fused multiply-adds, the GPU fills a buffer with exactly what the model reads from it.
  const Compiled support =
      compile(toolkit, {source, "", {fmt::format("-arch=sm_{}", workers.device().arch), "-std=c++17", "--fmad=false"}});
  if (support.status != Status::ok)
    fail_environment("NVRTC cannot compile for this GPU: " + first_error(support.log),
                     "use a CUDA Toolkit that knows its architecture");
  return {support.cubin, workload.buffers, workload.tolerance};
}

}  // namespace winnow
