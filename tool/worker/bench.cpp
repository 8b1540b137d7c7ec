#include "worker/bench.hpp"

#include <cstring>
#include <utility>

#include "core/sampling.hpp"
#include "support/clock.hpp"

namespace winnow::worker {
namespace {

constexpr int kBatch = 5, kMostWarmUps = 20;
/// Two runs of a sum by atomics often agree by chance, so the default is run this many times more.
constexpr int kRepetitions = 6;

/// These leave the context as it was.
bool is_refusal(CUresult result) {
  return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
         result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
         result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

}  // namespace

/// A kernel in its own module, with its arguments and device variables set.
class Bench::Loaded {
 public:
  Loaded(const Device& device, const Buffers& buffers, const Launchable& launch)
      : device_(device),
        buffers_(buffers),
        invocation_(launch.invocation),
        module_(load_module(launch.cubin)),
        function_(function_of(module_, launch.kernel)) {
    for (const Image& image : invocation_.parameters) parameters_.push_back(patched(image));
    const auto variable = [&](const std::string& name) {
      Variable found;
      if (launch.symbols.contains(name))
        check(driver().cuModuleGetGlobal(&found.address, &found.size, module_.get(), launch.symbols.at(name).c_str()));
      return found;
    };
    for (const Image& image : invocation_.variables)
      if (const Variable found = variable(image.variable); found.size > 0)
        check(driver().cuMemcpyHtoDAsync(found.address, patched(image).data(), std::min(found.size, image.bytes.size()),
                                         device.stream()));
    for (size_t i = 0; i < buffers.size(); ++i)
      if (const Variable found = variable(buffers.described(i).variable); found.size > 0)
        mirrors_.emplace_back(i, Variable{found.address, std::min(found.size, buffers.described(i).bytes())});
    device.finish();
  }

  void keep_declared_values() const {
    for (const auto& [buffer, variable] : mirrors_)
      if (buffers_.described(buffer).as_declared)
        copy(buffers_.initial_address(buffer), variable.address, variable.size);
  }

  void reset_variables() const {
    for (const auto& [buffer, variable] : mirrors_)
      copy(variable.address, buffers_.initial_address(buffer), variable.size);
  }

  void launch() const {
    std::vector<void*> pointers;
    pointers.reserve(parameters_.size());
    for (const std::string& bytes : parameters_) pointers.push_back(const_cast<char*>(bytes.data()));
    const auto& [grid, block, shared, parameters, variables, cluster, cooperative] = invocation_;
    const auto side = [](int64_t length) { return static_cast<unsigned>(length); };
    std::vector<CUlaunchAttribute> attributes;
    if (cooperative) attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}});
    if (cluster != Invocation().cluster)
      attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                            .value = {.clusterDim = {side(cluster[0]), side(cluster[1]), side(cluster[2])}}});
    const CUlaunchConfig config{
        side(grid[0]),  side(grid[1]), side(grid[2]),    side(block[0]),    side(block[1]),
        side(block[2]), side(shared),  device_.stream(), attributes.data(), static_cast<unsigned>(attributes.size())};
    check(driver().cuLaunchKernelEx(&config, function_, pointers.data(), nullptr));
  }

  void profile_next_run() const { profiles_ = true; }

  /// Runs once, and leaves what it wrote to device variables in their buffers.
  void run(double deadline_seconds) const {
    if (invocation_.shared_bytes > 0)
      check(driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        static_cast<int>(invocation_.shared_bytes)));
    constexpr int64_t kPortableCluster = 8;
    if (invocation_.cluster[0] * invocation_.cluster[1] * invocation_.cluster[2] > kPortableCluster)
      check(driver().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    const bool profiled = std::exchange(profiles_, false);
    if (profiled) driver().cuProfilerStart();
    try {
      launch();
      device_.finish(deadline_seconds);
    } catch (const DriverError&) {
      if (profiled) driver().cuProfilerStop();
      throw;
    }
    if (profiled) driver().cuProfilerStop();
    for (const auto& [buffer, variable] : mirrors_) copy(buffers_.address(buffer), variable.address, variable.size);
  }

 private:
  struct Variable {
    CUdeviceptr address = 0;
    size_t size = 0;
  };

  std::string patched(const Image& image) const {
    std::string bytes = image.bytes;
    for (const Image::Pointer& pointer : image.pointers) {
      const CUdeviceptr address = buffers_.handle(pointer);
      std::memcpy(&bytes.at(pointer.offset), &address, sizeof address);
    }
    return bytes;
  }

  void copy(CUdeviceptr to, CUdeviceptr from, size_t bytes) const {
    check(driver().cuMemcpyDtoDAsync(to, from, bytes, device_.stream()));
  }

  const Device& device_;
  const Buffers& buffers_;
  const Invocation& invocation_;
  Module module_;
  CUfunction function_;
  std::vector<std::string> parameters_;
  std::vector<std::pair<size_t, Variable>> mirrors_;
  mutable bool profiles_ = false;
};

Outcome Bench::run_afresh(const Loaded& kernel, double deadline_seconds) {
  buffers_.restore(false);
  kernel.reset_variables();
  device_.finish();
  const Stopwatch clock;
  try {
    kernel.run(deadline_seconds);
  } catch (const DriverError& error) {
    if (!is_refusal(error.result)) throw;
    return {Status::launch_failed, error.what(), {}};
  }
  const double milliseconds = 1000 * clock.seconds();
  if (const std::optional<std::string> damage = buffers_.damaged_guard_zone())
    return {Status::out_of_bounds, *damage, {}};
  return {.samples_ms = {milliseconds}};
}

Outcome Bench::make_reference(const Loaded& kernel, double deadline_seconds) {
  kernel.keep_declared_values();
  Outcome outcome = run_afresh(kernel, deadline_seconds);
  if (outcome.status != Status::ok) return outcome;
  buffers_.keep_as_reference();
  const Judge::Survey survey = judge_.survey();
  outcome.informative = survey.informative;
  if (survey.changes) return outcome;
  return {Status::wrong_result, "it changes no buffer that is compared, so there is nothing to verify variants by", {}};
}

// A second launch on top of the first shows which buffers are updated in place. More, from the start, show whether the
// default repeats its own bits.
Outcome Bench::study_reference(const Loaded& kernel, double deadline_seconds) {
  kernel.run(deadline_seconds);
  judge_.note_second_run();
  const int repetitions = judge_.updates_in_place() ? kRepetitions : 0;
  for (int i = 0; i < repetitions; ++i) {
    run_afresh(kernel, deadline_seconds);
    if (const std::optional<std::string> mismatch = judge_.note_repetition())
      return {Status::wrong_result, "two runs of it differ: " + *mismatch, {}};
  }
  return {.spread = judge_.spread()};
}

Outcome Bench::verify(const Loaded& kernel, const Run& request) {
  // Under `ncu --profile-from-start off`, this is the one launch of each variant that is profiled.
  kernel.profile_next_run();
  const bool is_reference = request.check == Run::Check::make_reference;
  Outcome outcome =
      is_reference ? make_reference(kernel, request.deadline_seconds) : run_afresh(kernel, request.deadline_seconds);
  outcome.samples_ms.clear();
  if (outcome.status != Status::ok || request.check == Run::Check::none) return outcome;
  return is_reference ? study_reference(kernel, request.deadline_seconds) : judge_.verdict();
}

// Most probes end with the same bits, so the default is studied only if they do not.
void Bench::compare(const Probe& request, Kernels& kernels, std::vector<Outcome>& outcomes) {
  const double deadline = request.deadline_seconds;
  const Loaded& reference = kernels.emplace_back(device_, buffers_, request.reference);
  outcomes = {make_reference(reference, deadline)};
  if (outcomes.front().status != Status::ok) return;
  current_ = 1;
  const Loaded& variant = kernels.emplace_back(device_, buffers_, request.variant);
  const auto judge_variant = [&] {
    const Outcome outcome = run_afresh(variant, deadline);
    return outcome.status == Status::ok ? judge_.verdict() : outcome;
  };
  Outcome outcome = judge_variant();
  if (outcome.status == Status::wrong_result || outcome.status == Status::inexact) {
    current_ = 0;
    run_afresh(reference, deadline);
    const Outcome studied = study_reference(reference, deadline);
    outcomes.front().spread = studied.spread;
    if (studied.status != Status::ok) {
      outcomes = {studied};
      return;
    }
    current_ = 1;
    // A variant that differs only at times must not get a second chance.
    if (const Outcome again = judge_variant();
        again.status != Status::ok || studied.spread > 0 || request.workload.tolerance.is_given())
      outcome = again;
  }
  outcomes.push_back(outcome);
}

std::vector<double> Bench::time_batch(const Loaded& kernel, const Run& request, int count) {
  std::vector<std::pair<Event, Event>> events;
  events.reserve(count);
  for (int i = 0; i < count; ++i) events.emplace_back(make_event(), make_event());
  const auto reset = [&] {
    if (judge_.updates_in_place()) buffers_.restore(true);
    if (judge_.updates_in_place()) kernel.reset_variables();
    if (request.flush_l2) buffers_.flush_l2();
  };
  // Once before the stream is blocked: the first use of anything may load code, which waits for the GPU.
  reset();
  device_.enqueue_blocked([&] {
    for (const auto& [start, stop] : events) {
      reset();
      check(driver().cuEventRecord(start.get(), device_.stream()));
      kernel.launch();
      check(driver().cuEventRecord(stop.get(), device_.stream()));
    }
  });
  device_.finish(count * request.deadline_seconds);
  std::vector<double> samples;
  for (const auto& [start, stop] : events) {
    float milliseconds = 0;
    check(driver().cuEventElapsedTime(&milliseconds, start.get(), stop.get()));
    samples.push_back(milliseconds);
  }
  return samples;
}

void Bench::time(const std::deque<Loaded>& kernels, const Run& request, std::vector<Outcome>& outcomes) {
  const auto for_each_good = [&](const auto& visit) {
    for (current_ = 0; current_ < kernels.size(); ++current_)
      if (outcomes[current_].status == Status::ok || outcomes[current_].status == Status::inexact)
        visit(kernels[current_], outcomes[current_].samples_ms);
  };
  for_each_good([&](const Loaded& kernel, std::vector<double>& samples) {
    samples = time_batch(kernel, request, 3);
    for (int i = 0; i < kMostWarmUps && !has_enough(samples, request.hopeless_ms); ++i) {
      const double earlier = summarize(std::exchange(samples, time_batch(kernel, request, kBatch))).median;
      if (has_settled(earlier, summarize(samples).median)) break;
    }
    if (kernels.size() > 1) samples.clear();
  });
  for (bool more = true; more;) {
    more = false;
    for_each_good([&](const Loaded& kernel, std::vector<double>& samples) {
      if (static_cast<int>(samples.size()) >= request.samples ||
          (kernels.size() == 1 && has_enough(samples, request.hopeless_ms)))
        return;
      const std::vector<double> batch = time_batch(kernel, request, kBatch);
      samples.insert(samples.end(), batch.begin(), batch.end());
      more = true;
    });
  }
}

Reply Bench::guarded(const std::function<void(Kernels&, std::vector<Outcome>&)>& work) {
  Reply reply;
  // After a fault or a hang, unloading a module would fail or never return, and the process is about to be killed.
  auto kernels = std::make_unique<std::deque<Loaded>>();
  const auto blame = [&](Status status, const char* detail) {
    reply.spent = true;
    reply.outcomes.resize(current_);
    reply.outcomes.push_back({status, detail, {}});
    static_cast<void>(kernels.release());  // NOLINT(bugprone-unused-return-value)
  };
  try {
    work(*kernels, reply.outcomes);
  } catch (const Hang& hang) {
    blame(Status::timed_out, hang.what());
  } catch (const DriverError& error) {
    blame(error.result == CUDA_ERROR_ILLEGAL_ADDRESS ? Status::out_of_bounds : Status::faulted, error.what());
  }
  return reply;
}

Reply Bench::run(const Run& request) {
  return guarded([&](Kernels& kernels, std::vector<Outcome>& outcomes) {
    for (current_ = 0; current_ < request.launches.size(); ++current_)
      outcomes.push_back(verify(kernels.emplace_back(device_, buffers_, request.launches[current_]), request));
    if (request.samples > 0) time(kernels, request, outcomes);
  });
}

Reply Bench::probe(Device& device, const Probe& request) {
  std::unique_ptr<Bench> bench;
  try {
    bench = std::make_unique<Bench>(device, request.workload);
  } catch (const DriverError& error) {
    if (!is_refusal(error.result)) throw;
    return {.outcomes = {{Status::launch_failed, error.what(), {}}}};
  }
  const Reply reply = bench->guarded(
      [&](Kernels& kernels, std::vector<Outcome>& outcomes) { bench->compare(request, kernels, outcomes); });
  // Freeing memory would wait for a kernel that hangs.
  if (reply.spent) static_cast<void>(bench.release());  // NOLINT(bugprone-unused-return-value)
  return reply;
}

}  // namespace winnow::worker
