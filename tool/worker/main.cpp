// winnow-worker: runs kernels for Winnow, in a process that can be thrown away when one faults or hangs.
#include <unistd.h>

#include <cstdio>

#include "support/process.hpp"
#include "worker/bench.hpp"

namespace winnow::worker {
namespace {

class Session {
 public:
  Reply operator()(const Describe& /*request*/) const { return {.device = query_device()}; }

  Reply operator()(const Prepare& request) {
    if (!device_) device_.emplace();
    bench_.reset();
    bench_.emplace(*device_, request);
    return {};
  }

  Reply operator()(const Run& request) {
    return bench_ ? bench_->run(request) : Reply{.error = "no workload is prepared"};
  }

 private:
  std::optional<Device> device_;
  std::optional<Bench> bench_;
};

}  // namespace
}  // namespace winnow::worker

int main() {
  using namespace winnow::worker;
  if (isatty(STDIN_FILENO) != 0) {
    std::fputs("winnow-worker is started by winnow, and takes its requests on standard input\n", stderr);
    return 2;
  }
  Session session;
  winnow::serve([&](const std::string& message) {
    try {
      return encode(std::visit(session, decode_request(message)));
    } catch (const std::exception& error) {
      return encode(Reply{.error = error.what(), .spent = true});
    }
  });
  // Without destructors: a kernel may still be running.
  std::_Exit(0);
}
