#include "pipeline/confirmer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compile/nvcc.hpp"
#include "core/sampling.hpp"
#include "pipeline/generation.hpp"
#include "pipeline/measurer.hpp"

namespace winnow {
namespace {

constexpr int kSamples = 30;
/// The default may be slow at a size that it was not tuned for, but a launch that takes this long is given up.
constexpr double kProbeSeconds = 5;

}  // namespace

void Confirmer::build(const Config& base, std::span<const Config> configs) {
  Source& source = scenario_.source;
  const int arch = workers_.device().arch;
  LaunchTable table = empty_tables(source)[scenario_.kernel_index];
  table.base = base;
  for (const Config& config : configs)
    table.entries.push_back({{.arch = arch}, config, &scenario_.kernel, source.code_arch(arch)});
  std::vector<LaunchTable> tables = empty_tables(source);
  tables[scenario_.kernel_index] = table;
  const TemporaryFolder folder;
  const fs::path path = folder.path() / (source.stem() + ".winnow.cu");
  write_generated(source, tables, path, true);
  const Compiled module = compile_with_nvcc(source.command(), source.toolkit(), path, scenario_.kernel.name,
                                            source.kin().linked, arch, scenario_.bench.settings().stage_seconds);
  if (module.status != Status::ok && configs.size() > 1) {
    // One finalist that nvcc refuses must not take the others with it.
    for (const Config& config : configs) build(base, {&config, 1});
    return;
  }
  const Symbols symbols = symbols_in(module.ptx);
  for (const TableEntry& entry : table.entries) {
    const std::string suffix = suffix_of(table, entry);
    const std::string original = suffix.empty() ? plain_name(scenario_.variants.get(base)->compiled().symbol) : "";
    Compiled own = module;
    for (const auto& [name, symbol] : symbols.kernels)
      if (suffix.empty() ? name == original : name.find(scenario_.kernel.name + suffix) != std::string::npos)
        own.symbol = symbol;
    if (own.status == Status::ok && own.symbol.empty())
      own = {.status = Status::compile_failed, .log = "error: nvcc left the kernel out"};
    built_[entry.config] = std::make_shared<const Variant>(std::move(own));
  }
}

std::vector<Trial> Confirmer::evaluate(std::span<const Config> configs, Fidelity fidelity) {
  const KernelSpec& kernel = scenario_.kernel;
  scenario_.bench.progress(scenario_.label() + ": confirming with nvcc", 1);
  std::map<Config, std::vector<Config>> unbuilt;
  for (const Config& config : configs)
    if (!built_.contains(config)) unbuilt[base_of(kernel, config)].push_back(config);
  for (const auto& [base, group] : unbuilt) build(base, group);
  if (const Compiled& reference = built(default_config(kernel))->compiled(); reference.status != Status::ok)
    fail_input({scenario_.source.options().file}, "nvcc cannot compile this file: " + first_error(reference.log),
               "correct the file, or give its flags with -p BUILD_DIR or after --");

  const GpuSession::SettingPtr setting =
      setting_for(scenario_, workers_, scenario_.workload, *built(default_config(kernel)));
  require_reference(scenario_, workers_, setting);
  worker::Run run{.samples = times_ ? kSamples : 0, .flush_l2 = scenario_.bench.settings().flush_l2};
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
  const std::vector<worker::Outcome> outcomes =
      workers_.probe({scenario_.bench.prepare(workers_, scenario_.source.toolkit(), workload),
                      launchable(default_config(scenario_.kernel)), launchable(config),
                      std::max(kProbeSeconds, 100 * default_seconds_)});
  const worker::Outcome &reference = outcomes.front(), &last = outcomes.back();
  if (reference.status == Status::launch_failed || reference.status == Status::timed_out)
    return {Kind::no_room, reference.detail};
  if (reference.status != Status::ok) return {Kind::default_fails, reference.detail};
  const double seconds = summarize(reference.samples_ms).median / 1000;
  if (default_seconds_ == 0) default_seconds_ = seconds;
  return {last.status == Status::ok ? Kind::same : Kind::differs,
          last.detail,
          seconds,
          reference.informative,
          reference.spread,
          last.rtol};
}

}  // namespace winnow
