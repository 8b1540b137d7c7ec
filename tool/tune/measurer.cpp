#include "tune/measurer.hpp"

#include <fmt/format.h>

#include "core/sampling.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "tune/predictor.hpp"

namespace winnow {
namespace {

constexpr int kMostSamples = 25;
/// A variant this many times slower than the best so far is not timed precisely.
constexpr double kHopeless = 1.5;

}  // namespace

bool may_be_fault_of_machine(Status status) {
  return status == Status::timed_out || status == Status::faulted || status == Status::launch_failed;
}

Trial trial_of(const Config& config, Fidelity fidelity, const worker::Outcome& outcome) {
  const Summary summary = summarize_launches(outcome.samples_ms);
  std::vector<Measurement> measurements;
  if (!outcome.samples_mj.empty()) {
    const Summary energy = summarize(outcome.samples_mj);
    measurements = {{kEnergy, energy.value, "mJ"}, {kEnergyError, energy.error, "mJ"}};
  }
  return {.config = config,
          .fidelity = fidelity,
          .status = outcome.status,
          .time_ms = summary.value,
          .noise_ms = summary.error,
          .verified = outcome.status == Status::ok,
          .detail = outcome.detail,
          .rtol = outcome.rtol,
          .measurements = std::move(measurements)};
}

GpuSession::SettingPtr setting_for(const Scenario& scenario, const GpuGroup& workers, const Workload& workload,
                                   const Variant& reference) {
  const Invocation launch = *make_invocation(scenario.kernel, workload, default_config(scenario.kernel));
  return std::make_shared<GpuSession::Setting>(GpuSession::Setting{
      prepared_for_worker(scenario.variants.nvrtc(), workers.device().arch, workload), reference.launchable(launch)});
}

void require_reference(const Scenario& scenario, GpuGroup& workers, const GpuSession::SettingPtr& setting) {
  const worker::Outcome outcome = workers.establish(setting);
  if (outcome.status == Status::ok) return;
  fail_unsupported(scenario.kernel.annotated,
                   fmt::format("the default configuration of {} fails: {}", scenario.label(), outcome.detail),
                   outcome.status == Status::wrong_result
                       ? "give inputs that make it write its outputs; for results that "
                         "vary, see rtol, unordered and ignore of the check clause"
                       : "give the workload the sizes and values that the kernel expects");
}

Measurer::Measurer(const Settings& settings, Cache& cache, Scenario& scenario, GpuGroup& workers,
                   std::optional<int> samples)
    : settings_(settings),
      cache_(cache),
      scenario_(scenario),
      workers_(workers),
      samples_(samples.value_or(kMostSamples)),
      context_(fmt::format("{} {} {} {} {} {}", worker::kProtocolVersion,
                           to_string(scenario.source.fingerprint(scenario.kernel)), workers.device().name,
                           scenario.source.toolkit().version(), scenario.workload_index(), settings.flush_l2)) {
  if (samples) context_ += fmt::format(" {} {}", *samples, to_string(scenario.sizes()));
}

Trial Measurer::run_on_gpu(const Config& config) {
  if (const std::scoped_lock lock(mutex_); !setting_) {
    GpuSession::SettingPtr setting =
        setting_for(scenario_, workers_, scenario_.workload, *scenario_.variants.get_default());
    require_reference(scenario_, workers_, setting);
    setting_ = std::move(setting);
  }
  const VariantPtr variant = scenario_.variants.get(config);
  worker::Run run{.launches = {variant->launchable(*make_invocation(scenario_.kernel, scenario_.workload, config))},
                  .samples = samples_,
                  .flush_l2 = settings_.flush_l2,
                  .hopeless_ms = kHopeless * best_ms_,
                  .subject = {scenario_.kernel.name}};
  for (const auto& [name, value] : bindings_of(scenario_.kernel, config)) run.subject.config[name] = value.integer();
  for (const auto& [name, value] : scenario_.sizes()) run.subject.scalars[name] = value.real();
  return trial_of(config, Fidelity::measured, workers_.run(setting_, run).front());
}

Trial Measurer::measure(const Config& config) {
  const std::string key = hash_of({context_, to_string(bindings_of(scenario_.kernel, config))});
  // What the cache holds counts as verified, which a recorded time must not.
  const bool real = !workers_.device().replayed;
  std::optional<Trial> trial = real ? cache_.measurement(key) : std::nullopt;
  if (!trial || may_be_fault_of_machine(trial->status)) {
    trial = run_on_gpu(config);
    trial->verified = trial->verified && real;
    if (real && !may_be_fault_of_machine(trial->status)) cache_.put_measurement(key, *trial);
  }
  trial->config = config;
  if (trial->ok() && (best_ms_ == 0 || trial->time_ms < best_ms_)) best_ms_ = trial->time_ms;
  return *trial;
}

void Measurer::start() {
  started_ = std::async(std::launch::async, [this] { measure(default_config(scenario_.kernel)); });
}

// Compilations run ahead in parallel, while timings take their turns on the GPUs in order.
std::vector<Trial> Measurer::evaluate(std::span<const Config> configs, Fidelity fidelity) {
  if (started_.valid()) started_.get();
  scenario_.variants.expect(configs, settings_.jobs);
  std::future<void> compiling = std::async(std::launch::async, [&] {
    parallel_for(configs.size(), settings_.jobs,
                 [&](size_t i) { failure_before_launch(scenario_, configs[i], fidelity); });
  });
  std::vector<Trial> trials(configs.size());
  parallel_for(configs.size(), workers_.size(), [&](size_t i) {
    std::optional<Trial> failure = failure_before_launch(scenario_, configs[i], fidelity);
    // An exploration's smaller workload may rule out what the full one allows.
    if (!failure && configs[i] != scenario_.allowed.defaults() && !scenario_.allowed.contains(configs[i]))
      failure = {
          .config = configs[i], .status = Status::launch_failed, .detail = "a where clause rules it out at this size"};
    trials[i] = failure ? std::move(*failure) : measure(configs[i]);
  });
  compiling.get();
  return trials;
}

}  // namespace winnow
