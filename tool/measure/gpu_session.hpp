// The GPU of this machine, through a worker that is replaced whenever a variant brings it down.
#pragma once

#include <memory>

#include "support/process.hpp"
#include "worker/protocol.hpp"

namespace winnow {

class GpuSession {
 public:
  /// Starts the worker and asks it for the GPU.
  explicit GpuSession(CommandLine worker);

  /// None if there is no usable GPU; `absence` then says why.
  const std::optional<worker::DeviceFacts>& device() const { return device_; }
  const std::string& absence() const { return absence_; }

  /// What launches are compared with. Setting it is free; it is sent when it is first needed, and after each restart.
  struct Setting {
    worker::Prepare workload;
    std::optional<worker::Launchable> reference;
  };
  using SettingPtr = std::shared_ptr<const Setting>;

  /// How the reference itself fares.
  worker::Outcome establish(const SettingPtr& setting);
  /// One outcome for each launch. If the reference fails, each has its status.
  std::vector<worker::Outcome> run(const SettingPtr& setting, worker::Run request);

 private:
  worker::Reply ask(const worker::Request& request, double deadline_seconds);

  CommandLine command_;
  std::unique_ptr<Server> worker_;
  std::optional<worker::DeviceFacts> device_;
  std::string absence_;
  SettingPtr established_;
  worker::Outcome reference_;
};

}  // namespace winnow
