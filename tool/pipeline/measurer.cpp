#include "pipeline/measurer.hpp"

#include <fmt/format.h>

#include "pipeline/predictor.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "worker/sampling.hpp"

namespace winnow {
namespace {

constexpr int kMostSamples = 25;
/// A variant this many times slower than the best so far is not timed precisely.
constexpr double kHopeless = 1.5;

}  // namespace

Trial trial_of(const Config& config, Fidelity fidelity, const worker::Outcome& outcome) {
  const worker::Summary summary = worker::summarize(outcome.samples_ms);
  return {config,        fidelity, outcome.status, summary.median, summary.error, outcome.status == Status::ok,
          outcome.detail};
}

GpuSession::SettingPtr setting_for(const Scenario& scenario, const Workload& workload, const Variant& reference) {
  const Invocation launch = *make_invocation(scenario.kernel, workload, default_config(scenario.kernel));
  return std::make_shared<GpuSession::Setting>(
      GpuSession::Setting{scenario.bench.prepare(scenario.source.toolkit(), workload), reference.launchable(launch)});
}

void require_reference(const Scenario& scenario, GpuSession& session, const GpuSession::SettingPtr& setting) {
  const worker::Outcome outcome = session.establish(setting);
  if (outcome.status == Status::ok) return;
  fail_input(scenario.kernel.annotated,
             fmt::format("the default configuration of {} fails: {}", scenario.label(), outcome.detail),
             outcome.status == Status::wrong_result ? "give inputs that make it write its outputs; for results that "
                                                      "vary, loosen check(rtol = ...) or ignore that buffer"
                                                    : "give the workload the sizes and values that the kernel expects");
}

Trial Measurer::measure(const Config& config) {
  const Settings& settings = scenario_.bench.settings();
  if (context_.empty())
    context_ = fmt::format("{} {} {} {} {}", scenario_.source.fingerprint(scenario_.kernel), session_.device()->name,
                           scenario_.source.toolkit().version(), &scenario_.spec - scenario_.kernel.workloads.data(),
                           settings.flush_l2);
  const std::string key = hash_of({context_, to_string(bindings_of(scenario_.kernel, config))});
  std::optional<Trial> trial = scenario_.bench.cache().measurement(key);
  if (!trial) {
    if (!setting_) setting_ = setting_for(scenario_, scenario_.workload, *scenario_.variants.get_default());
    require_reference(scenario_, session_, setting_);
    const worker::Run run{.launches = {scenario_.variants.get(config)->launchable(
                              *make_invocation(scenario_.kernel, scenario_.workload, config))},
                          .samples = kMostSamples,
                          .flush_l2 = settings.flush_l2,
                          .hopeless_ms = kHopeless * best_ms_};
    trial = trial_of(config, Fidelity::measured, session_.run(setting_, run).front());
    scenario_.bench.cache().put_measurement(key, *trial);
  }
  trial->config = config;
  if (trial->ok() && (best_ms_ == 0 || trial->time_ms < best_ms_)) best_ms_ = trial->time_ms;
  return *trial;
}

void Measurer::start() {
  started_ = std::async(std::launch::async, [this] { measure(default_config(scenario_.kernel)); });
}

// Compilations run ahead in parallel, while timings take their turns in order.
std::vector<Trial> Measurer::evaluate(std::span<const Config> configs, Fidelity fidelity) {
  if (started_.valid()) started_.get();
  std::future<void> compiling = std::async(std::launch::async, [&] {
    parallel_for(configs.size(), scenario_.bench.settings().jobs,
                 [&](size_t i) { failure_before_launch(scenario_, configs[i], fidelity); });
  });
  std::vector<Trial> trials;
  for (const Config& config : configs) {
    std::optional<Trial> failure = failure_before_launch(scenario_, config, fidelity);
    trials.push_back(failure ? std::move(*failure) : measure(config));
  }
  compiling.get();
  return trials;
}

}  // namespace winnow
