#include "tune/confirmer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/sampling.hpp"
#include "tune/measurer.hpp"
#include "tune/nvcc_variants.hpp"

namespace winnow {
namespace {

constexpr int kSamples = 30;
constexpr size_t kCoresForEachNvcc = 2;
/// The default may be slow at a size that it was not tuned for, but a launch that takes this long is given up.
constexpr double kProbeSeconds = 5;

}  // namespace

void Confirmer::build(std::span<const Config> configs) {
  Variants& searched = scenario_.variants;
  const int arch = workers_.device().arch;
  const std::unique_ptr<Compiler> nvcc = scenario_.source.nvcc(arch);
  NvccVariants finalists{*nvcc, scenario_.source, scenario_.kernel_index, scenario_.kernel, arch};
  // Each run of nvcc reads the whole source again, which pays only if there are cores to spare.
  finalists.jobs = std::max<size_t>(1, settings_.jobs / kCoresForEachNvcc);
  if (!searched.are_by_nvcc())
    finalists.name_of_original = [&](const Config& base) { return plain_name(searched.get(base)->compiled().symbol); };
  for (auto& [config, compiled] : finalists.build(configs))
    built_[config] = std::make_shared<const Variant>(std::move(compiled));
}

std::vector<Trial> Confirmer::evaluate(std::span<const Config> configs, Fidelity fidelity) {
  const KernelSpec& kernel = scenario_.kernel;
  reporter_.progress(scenario_.label() + ": confirming with nvcc", 1);
  std::vector<Config> unbuilt;
  std::ranges::copy_if(configs, std::back_inserter(unbuilt), [&](const Config& one) { return !built_.contains(one); });
  build(unbuilt);
  if (const Compiled& reference = built(default_config(kernel))->compiled(); reference.status != Status::ok)
    fail_unsupported({scenario_.source.options().file}, "nvcc cannot compile this file: " + first_error(reference.log),
                     "correct the file, or give its flags with -p BUILD_DIR or after --");

  const GpuSession::SettingPtr setting =
      setting_for(scenario_, workers_, scenario_.workload, *built(default_config(kernel)));
  require_reference(scenario_, workers_, setting);
  worker::Run run{.samples = times_ ? kSamples : 0, .flush_l2 = settings_.flush_l2, .meters_energy = meters_energy()};
  for (const Config& config : configs)
    if (built(config)->compiled().status == Status::ok)
      run.launches.push_back(built(config)->launchable(*make_invocation(kernel, scenario_.workload, config)));
  const std::vector<worker::Outcome> outcomes = workers_.run(setting, run);
  std::vector<Trial> trials;
  for (size_t next = 0; const Config& config : configs) {
    const Compiled& compiled = built(config)->compiled();
    trials.push_back(trial_of(config, fidelity,
                              compiled.status == Status::ok
                                  ? outcomes[next++]
                                  : worker::Outcome{Status::compile_failed, first_error(compiled.log), {}}));
  }
  return trials;
}

verify::GpuFinding Confirmer::probe(const Config& config, const Workload& workload) {
  using Kind = verify::GpuFinding::Kind;
  const auto launchable = [&](const Config& some) {
    return built(some)->launchable(make_invocation(scenario_.kernel, workload, some).value_or(Invocation{.grid = {}}));
  };
  const double deadline_seconds = std::max(kProbeSeconds, 100 * default_seconds_);
  const std::vector<worker::Outcome> outcomes =
      workers_.probe({prepared_for_worker(scenario_.variants.nvrtc(), workers_.device().arch, workload),
                      launchable(default_config(scenario_.kernel)), launchable(config), deadline_seconds});
  const worker::Outcome &reference = outcomes.front(), &last = outcomes.back();
  if (reference.status == Status::launch_failed || reference.status == Status::timed_out)
    return {Kind::no_room, reference.detail};
  if (reference.status != Status::ok) return {Kind::default_fails, reference.detail};
  const double seconds = summarize(reference.samples_ms).value / 1000;
  if (default_seconds_ == 0) default_seconds_ = seconds;
  return {.kind = last.status == Status::ok ? Kind::same : Kind::differs,
          .detail = last.detail,
          .seconds = seconds,
          .informative = reference.informative,
          .spread = reference.spread,
          .rtol = last.rtol};
}

}  // namespace winnow
