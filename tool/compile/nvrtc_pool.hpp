// Compiles with NVRTC in child processes, one for each thread that asks at a time.
#pragma once

#include <memory>
#include <mutex>

#include "compile/compiled.hpp"
#include "compile/toolkit.hpp"
#include "support/process.hpp"

namespace winnow {

class NvrtcPool {
 public:
  NvrtcPool(const Toolkit& toolkit, double deadline_seconds)
      : library_(toolkit.nvrtc), deadline_seconds_(deadline_seconds) {}

  /// A compilation that crashes or outlasts the deadline is a result like any other.
  Compiled compile(const CompileJob& job);

 private:
  std::string library_;
  double deadline_seconds_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Server>> idle_;
};

}  // namespace winnow
