#include "measure/gpu_session.hpp"

#include <fmt/format.h>

#include "core/diagnostic.hpp"
#include "core/sampling.hpp"

namespace winnow {
namespace {

constexpr double kStartSeconds = 120;
constexpr double kReferenceSeconds = 60;
/// A variant counts as hung when it takes this many times as long as the default, and at least this many seconds.
constexpr double kHungFactor = 200, kLeastHungSeconds = 2;
/// More than the launches that a worker makes of one kernel for one request.
constexpr double kMostLaunches = 200;

}  // namespace

GpuSession::GpuSession(WorkerCommand command) : command_(std::move(command)) { start(); }

void GpuSession::start() {
  worker_ = std::make_unique<Server>(command_.words, command_.launched);
  try {
    const worker::Reply reply = ask(worker::Describe(), command_.start_seconds);
    absence_ = reply.error;
    if (absence_.empty() && device_ && device_->name != reply.device.name)
      absence_ = fmt::format("its place was taken by a worker on {}", reply.device.name);
    if (absence_.empty()) device_ = reply.device;
  } catch (const WorkerLost& loss) {
    absence_ = loss.what();
  }
  if (!absence_.empty()) worker_.reset();
}

worker::Reply GpuSession::ask(const worker::Request& request, double deadline_seconds) {
  if (!worker_) start();
  if (!worker_) throw WorkerLost(absence_);
  const std::string message = command_.launched ? encode(without_files(request)) : encode(request);
  // Parallel build jobs take turns.
  std::optional<FileLock> turn;
  if (!std::holds_alternative<worker::Describe>(request) && !device_->replayed)
    turn.emplace(fmt::format("/tmp/winnow-gpu-{}.lock", device_->uuid));
  const Server::Reply answer = worker_->ask(message, deadline_seconds);
  const bool answered = answer.outcome == Server::Reply::Outcome::answered;
  worker::Reply reply{.spent = true};
  try {
    if (answered) reply = worker::decode_reply(answer.message);
  } catch (const std::runtime_error& error) {
    fail_environment(error.what(), "use the winnow-worker that came with this winnow");
  }
  if (reply.spent) {
    worker_.reset();
    established_.reset();
  }
  if (answered) return reply;
  throw WorkerLost(answer.outcome == Server::Reply::Outcome::died ? "the worker died" : "the worker did not answer");
}

worker::Outcome GpuSession::establish(const SettingPtr& setting) {
  if (setting == established_) return reference_;
  if (const std::string error = ask(setting->workload, kStartSeconds).error; !error.empty())
    fail_environment("cannot put the workload on the GPU: " + error,
                     "a workload takes up to three times the size of its buffers; make it smaller, or free the GPU");
  established_ = setting;
  reference_ = {};
  if (!setting->reference) return reference_;
  // A rough time is enough to set deadlines by, so any time counts as hopeless, which ends the timing at once.
  const worker::Run run{.launches = {*setting->reference},
                        .check = worker::Run::Check::make_reference,
                        .samples = 1,
                        .deadline_seconds = kReferenceSeconds,
                        .hopeless_ms = std::numeric_limits<double>::min()};
  const worker::Reply reply = ask(run, kMostLaunches * kReferenceSeconds);
  if (reply.outcomes.empty()) fail_environment("the worker failed: " + reply.error);
  return reference_ = reply.outcomes.front();
}

std::vector<worker::Outcome> GpuSession::run(const SettingPtr& setting, worker::Run request) {
  const std::vector<worker::Launchable> launches = std::move(request.launches);
  std::vector<std::optional<worker::Outcome>> results(launches.size());
  // Launches that are timed together start again without the one that brought the worker down.
  for (bool again = true; again;) {
    std::vector<size_t> pending;
    request.launches.clear();
    for (size_t i = 0; i < launches.size(); ++i)
      if (!results[i]) pending.push_back(i);
    if (pending.empty()) break;
    for (const size_t i : pending) request.launches.push_back(launches[i]);
    if (const worker::Outcome reference = establish(setting); reference.status != Status::ok)
      return {launches.size(), reference};
    request.deadline_seconds = std::max(kLeastHungSeconds, kHungFactor * summarize(reference_.samples_ms).value / 1000);
    const worker::Reply reply = ask(request, kStartSeconds + kMostLaunches * request.deadline_seconds);
    if (reply.outcomes.empty()) fail_environment("the worker failed: " + reply.error);
    // Of a spent worker's outcomes only the last is final: that of the launch to blame.
    again = reply.spent;
    for (size_t i = again ? reply.outcomes.size() - 1 : 0; i < reply.outcomes.size(); ++i)
      results[pending[i]] = reply.outcomes[i];
  }
  std::vector<worker::Outcome> outcomes;
  outcomes.reserve(results.size());
  for (const std::optional<worker::Outcome>& result : results) outcomes.push_back(*result);
  return outcomes;
}

std::vector<worker::Outcome> GpuSession::probe(const worker::Probe& request) {
  established_.reset();
  const worker::Reply reply = ask(request, kStartSeconds + kMostLaunches * request.deadline_seconds);
  if (reply.outcomes.empty()) fail_environment("the worker failed: " + reply.error);
  return reply.outcomes;
}

}  // namespace winnow
