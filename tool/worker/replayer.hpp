// A worker without a GPU, which answers from a recording: for trying a launcher out, and for tests.
#pragma once

#include "worker/protocol.hpp"

namespace winnow::worker {

class Replayer {
 public:
  Replayer(std::string recording, std::string device, int arch);

  Reply operator()(const Describe& /*request*/) const { return {.device = device_}; }
  Reply operator()(const Prepare& /*request*/) const { return {}; }
  Reply operator()(const Run& request);
  Reply operator()(const Probe& /*request*/) const { return {.error = "a recording has no outputs to compare"}; }

 private:
  std::string recording_;
  DeviceFacts device_;
  Subject loaded_;
  std::vector<Trial> rows_;
};

}  // namespace winnow::worker
