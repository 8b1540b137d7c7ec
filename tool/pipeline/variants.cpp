#include "pipeline/variants.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emit/render.hpp"

namespace winnow {
namespace {

/// Beyond this many, variants are read from the cache again.
constexpr size_t kKeptInMemory = 512;

}  // namespace

Variant::Variant(Compiled compiled) : compiled_(std::move(compiled)) {}

const model::Program& Variant::program() const {
  std::call_once(decoded_, [&] {
    std::optional<model::Program> program = model::load_program(compiled_.ptx, compiled_.cubin, compiled_.symbol);
    if (!program)
      fail_environment(fmt::format("the compiler's PTX has no kernel {}", plain_name(compiled_.symbol)),
                       "use a CUDA Toolkit of version 12 or 13");
    program_ = std::move(*program);
  });
  return program_;
}

worker::Launchable Variant::launchable(Invocation invocation) const {
  return {compiled_.cubin, compiled_.symbol, symbols_in(compiled_.ptx).variables, std::move(invocation)};
}

Variants::Variants(Workbench& bench, const Source& source, const KernelSpec& kernel, int arch)
    : bench_(bench), source_(source), kernel_(kernel), space_(parameters_of(kernel), {}), arch_(arch) {}

CompileJob Variants::job_for(const Config& config, bool with_lines) const {
  const SourceOptions& options = source_.options();
  const std::optional<NvccCommand::Target> target = target_for(source_.command(), arch_);
  CompileJob job{render_variant(kernel_, config, with_lines),
                 "&" + kernel_expression(kernel_, config),
                 {fmt::format("-arch=sm_{}{}", arch_, target ? target->suffix : ""), "-std=" + options.standard,
                  "-default-device", "-w", "--ptxas-options=-v", "-lineinfo"}};
  job.options.insert(job.options.end(), options.device_flags.begin(), options.device_flags.end());
  if (std::ranges::find(options.preprocessor, "-DNDEBUG") != options.preprocessor.end() &&
      job.source.find("assert") != std::string::npos)
    job.options.emplace_back("-DNDEBUG");
  if (job.source.find("#include") != std::string::npos)
    for (const std::string& folder : options.toolkit_includes) job.options.push_back("-I" + folder);
  if (job.source.find("__int128") != std::string::npos) job.options.emplace_back("--device-int128");
  return job;
}

VariantPtr Variants::get(const Config& config) {
  const Config variant = space_.variant_of(config);
  std::unique_lock lock(mutex_);
  if (recent_.size() > kKeptInMemory) recent_.clear();
  std::shared_future<VariantPtr>& known = recent_[variant];
  if (!known.valid())
    known = std::async(std::launch::deferred, [this, config] {
      return std::make_shared<const Variant>(bench_.compile(source_.toolkit(), job_for(config, false)));
    });
  const std::shared_future<VariantPtr> result = known;
  lock.unlock();
  return result.get();
}

VariantPtr Variants::with_lines(const Config& config) const {
  return std::make_shared<const Variant>(bench_.compile(source_.toolkit(), job_for(config, true)));
}

VariantPtr Variants::get_default() {
  VariantPtr variant = get(default_config(kernel_));
  if (variant->compiled().status == Status::ok) return variant;
  fail_input(kernel_.where,
             fmt::format("NVRTC cannot compile '{}': {}", kernel_.name,
                         first_error(with_lines(default_config(kernel_))->compiled().log)),
             "device code can use the toolkit's headers and libcu++, but no other system header");
}

}  // namespace winnow
