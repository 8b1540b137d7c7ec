#include "worker/bench.hpp"

#include <algorithm>

#include "core/sampling.hpp"
#include "support/clock.hpp"
#include "worker/energy.hpp"

namespace winnow::worker {
namespace {

constexpr int kBatch = 5, kMostWarmUps = 20;
/// Two runs of a sum by atomics often agree by chance, so the default is run this many times more.
constexpr int kRepetitions = 6;

/// Whether the driver has only turned a call down. Such an error leaves the context usable.
bool is_refusal(CUresult result) {
  return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
         result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
         result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

}  // namespace

Outcome Bench::run_afresh(const Loaded& kernel, double deadline_seconds) {
  buffers_.restore_all();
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
  reference_variables_ = kernel.changed_variables();
  const Judge::Survey survey = judge_.survey();
  outcome.informative = survey.informative;
  if (survey.changes || !reference_variables_.empty()) return outcome;
  return {Status::wrong_result, "it changes no buffer that is compared, so there is nothing to verify variants by", {}};
}

std::optional<std::string> Bench::mismatch_of_variables(const Loaded& kernel) const {
  std::map<std::string, std::string> wanted = reference_variables_;
  for (const auto& [name, bytes] : kernel.changed_variables()) {
    const auto known = wanted.extract(name);
    if (!known || known.mapped() != bytes) return "'" + name + "' ends with another value";
  }
  if (!wanted.empty()) return "'" + wanted.begin()->first + "' keeps its first value";
  return std::nullopt;
}

Outcome Bench::verdict_on(const Loaded& kernel) const {
  const std::optional<std::string> mismatch = mismatch_of_variables(kernel);
  return mismatch ? Outcome{Status::wrong_result, *mismatch, {}} : judge_.verdict();
}

// A second launch on top of the first shows which buffers are updated in place. More, from the start, show whether the
// default repeats its own bits.
Outcome Bench::study_reference(const Loaded& kernel, double deadline_seconds) {
  kernel.run(deadline_seconds);
  judge_.note_second_run();
  const int repetitions = judge_.updates_in_place() || !reference_variables_.empty() ? kRepetitions : 0;
  for (int i = 0; i < repetitions; ++i) {
    run_afresh(kernel, deadline_seconds);
    std::optional<std::string> mismatch = mismatch_of_variables(kernel);
    if (!mismatch) mismatch = judge_.note_repetition();
    if (mismatch) return {Status::wrong_result, "two runs of it differ: " + *mismatch, {}};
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
  return is_reference ? study_reference(kernel, request.deadline_seconds) : verdict_on(kernel);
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
    return outcome.status == Status::ok ? verdict_on(variant) : outcome;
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
    // The variant is judged again. A pass now counts only if the study may have changed what is allowed, since a
    // variant that differs only at times must not get a second chance.
    const bool has_spread = studied.spread > 0 && outcome.status == Status::inexact;
    const bool has_other_scale = request.workload.tolerance.is_given() && judge_.updates_in_place();
    Outcome again = judge_variant();
    for (int run = 1; has_other_scale && again.status == Status::ok && run < kRepetitions; ++run)
      again = judge_variant();
    if (again.status != Status::ok || has_spread || has_other_scale) outcome = again;
  }
  outcomes.push_back(outcome);
}

// Outputs are restored even if a second launch would leave the same results, since it might find its work done and take
// less time.
void Bench::reset(const Loaded& kernel, const Run& request) {
  buffers_.restore_outputs();
  kernel.reset_variables();
  if (request.flush_l2) buffers_.flush_l2();
}

std::vector<double> Bench::time_batch(const Loaded& kernel, const Run& request, int count) {
  std::vector<std::pair<Event, Event>> events;
  events.reserve(count);
  for (int i = 0; i < count; ++i) events.emplace_back(make_event(), make_event());
  // Once before the stream is blocked: the first use of anything may load code, which waits for the GPU.
  reset(kernel, request);
  device_.enqueue_blocked([&] {
    for (const auto& [start, stop] : events) {
      reset(kernel, request);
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

std::vector<double> Bench::warm_up(const Loaded& kernel, const Run& request) {
  constexpr int kFirstBatch = 3;
  std::vector<double> samples = time_batch(kernel, request, kFirstBatch);
  for (int i = 0; i < kMostWarmUps && !has_enough(samples, request.hopeless_ms); ++i) {
    const double earlier = summarize(samples).value;
    samples = time_batch(kernel, request, kBatch);
    if (has_settled(earlier, summarize(samples).value)) break;
  }
  return samples;
}

// A single kernel stops as soon as its time is precise enough. Several take turns, batch by batch, until each has all
// the samples that are asked for.
void Bench::measure_times(const Kernels& kernels, const Run& request, std::vector<Outcome>& outcomes) {
  const auto for_each_good = [&](const auto& visit) {
    for (current_ = 0; current_ < kernels.size(); ++current_)
      if (outcomes[current_].status == Status::ok || outcomes[current_].status == Status::inexact)
        visit(kernels[current_], outcomes[current_].samples_ms);
  };
  for_each_good([&](const Loaded& kernel, std::vector<double>& samples) {
    samples = warm_up(kernel, request);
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

// The counter is the whole GPU's, so what the resets use is measured by itself and taken off.
void Bench::measure_energy(const Kernels& kernels, const Run& request, std::vector<Outcome>& outcomes) {
  constexpr int kWindows = 5, kMostInRound = 200;
  constexpr double kRoundMs = 5;
  const EnergyMeter meter(query_device().uuid);
  const auto millijoules_of = [&](const Loaded& kernel, int count, bool launches) {
    const auto begin = [&] {
      for (int i = 0; i < count; ++i) {
        reset(kernel, request);
        if (launches) kernel.launch();
      }
    };
    return meter.millijoules_of(begin, [&] { device_.finish(count * request.deadline_seconds); }) / count;
  };
  for (int window = 0; window < kWindows; ++window) {
    current_ = 0;
    const double of_reset = millijoules_of(kernels.front(), kMostInRound, false);
    for (; current_ < kernels.size(); ++current_) {
      Outcome& outcome = outcomes[current_];
      if (outcome.status != Status::ok) continue;
      const auto count =
          static_cast<int>(std::clamp<double>(kRoundMs / summarize(outcome.samples_ms).value, 1, kMostInRound));
      outcome.samples_mj.push_back(millijoules_of(kernels[current_], count, true) - of_reset);
    }
  }
}

Reply Bench::guarded(const std::function<void(Kernels&, std::vector<Outcome>&)>& work) {
  Reply reply;
  // After a fault or a hang, unloading a module would fail or never return, and the process is about to be killed.
  auto kernels = std::make_unique<Kernels>();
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
    if (request.samples <= 0) return;
    measure_times(kernels, request, outcomes);
    if (request.meters_energy) measure_energy(kernels, request, outcomes);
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
