// Identical GPUs, which share the trials, and how all the GPUs of a run are found.
#pragma once

#include <condition_variable>

#include "core/diagnostic.hpp"
#include "measure/gpu_session.hpp"

namespace winnow {

/// Any thread may use it. Each request goes to a worker that is idle, and to another if that one is lost.
class GpuGroup {
 public:
  GpuGroup(std::vector<std::unique_ptr<GpuSession>> sessions, DiagnosticSink warn);

  const worker::DeviceFacts& device() const { return device_; }
  size_t size() const { return size_; }

  worker::Outcome establish(const GpuSession::SettingPtr& setting);
  std::vector<worker::Outcome> run(const GpuSession::SettingPtr& setting, const worker::Run& request);
  std::vector<worker::Outcome> probe(const worker::Probe& request);

 private:
  class Turn;
  /// The cause, if the work lost its worker every time.
  std::optional<std::string> attempt(const GpuSession::SettingPtr& setting,
                                     const std::function<void(GpuSession&)>& work);

  worker::DeviceFacts device_;
  size_t size_, busy_ = 0;
  DiagnosticSink warn_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<GpuSession>> idle_;
};

struct Gpus {
  std::vector<std::unique_ptr<GpuGroup>> groups;
  std::string absence;  ///< Why there is none.
};

/// Starts `workers` workers through each launcher. Without launchers, it starts one for each GPU of this machine, or
/// for the first `workers` of them if that is not 0.
Gpus find_gpus(const std::vector<std::string>& launchers, size_t workers, double start_seconds,
               const DiagnosticSink& warn);

}  // namespace winnow
