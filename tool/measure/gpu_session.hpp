// One GPU, through a worker that is replaced whenever a variant brings it down.
#pragma once

#include <memory>

#include "support/process.hpp"
#include "worker/protocol.hpp"

namespace winnow {

struct WorkerCommand {
  CommandLine words;
  bool launched = false;  ///< It goes through a launcher, which may have to wait for a node.
  double start_seconds = 120;
};

/// The worker died or fell silent without saying that a launch was to blame.
struct WorkerLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class GpuSession {
 public:
  /// Starts the worker and asks it for the GPU.
  explicit GpuSession(WorkerCommand command);

  /// None if there is no usable GPU; `absence` then says why.
  const std::optional<worker::DeviceFacts>& device() const { return device_; }
  const std::string& absence() const { return absence_; }

  /// What launches are compared with. Setting it is free; it is sent when it is first needed, and after each restart.
  struct Setting {
    worker::Prepare workload;
    std::optional<worker::Launchable> reference;
  };
  using SettingPtr = std::shared_ptr<const Setting>;

  void give_up(std::string cause) { absence_ = std::move(cause); }
  bool has(const SettingPtr& setting) const { return setting == established_; }
  /// How the reference itself fares. Like `run`, it throws WorkerLost; if no worker can take that one's place,
  /// `absence` then says why.
  worker::Outcome establish(const SettingPtr& setting);
  /// One outcome for each launch. If the reference fails, each has its status.
  std::vector<worker::Outcome> run(const SettingPtr& setting, worker::Run request);

  /// The default's outcome and, if that is good, the variant's.
  std::vector<worker::Outcome> probe(const worker::Probe& request);

 private:
  worker::Reply ask(const worker::Request& request, double deadline_seconds);

  void start();

  WorkerCommand command_;
  std::unique_ptr<Server> worker_;
  std::optional<worker::DeviceFacts> device_;
  std::string absence_;
  SettingPtr established_;
  worker::Outcome reference_;
};

}  // namespace winnow
