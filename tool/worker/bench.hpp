// Checks and times launches on one workload.
#pragma once

#include "worker/buffers.hpp"

namespace winnow::worker {

class Bench {
 public:
  Bench(Device& device, const Prepare& request) : device_(device), buffers_(device, request) {}
  Reply run(const Run& request);

 private:
  class Loaded;
  Outcome verify(const Loaded& kernel, const Run& request);
  void make_reference(const Loaded& kernel, const Run& request, Outcome& outcome);
  std::vector<double> time_batch(const Loaded& kernel, const Run& request, int count);
  void time(const std::deque<Loaded>& kernels, const Run& request, std::vector<Outcome>& outcomes);

  Device& device_;
  Buffers buffers_;
  bool in_place_ = false;  ///< Whether a launch's result depends on what the last one left behind.
  size_t current_ = 0;     ///< The launch that is on the GPU, and to blame for a fault.
};

}  // namespace winnow::worker
