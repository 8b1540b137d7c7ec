// The compiled forms of one kernel for one architecture. Configurations with the same device code share one.
#pragma once

#include "compile/symbols.hpp"
#include "models/ptx/program.hpp"
#include "pipeline/source.hpp"

namespace winnow {

class Variant {
 public:
  explicit Variant(Compiled compiled);
  const Compiled& compiled() const { return compiled_; }
  Resources resources() const { return resources_in(compiled_.log, compiled_.symbol); }
  /// Decoded when it is first asked for.
  const model::Program& program() const;
  worker::Launchable launchable(Invocation invocation) const;

 private:
  Compiled compiled_;
  mutable std::once_flag decoded_;
  mutable model::Program program_;
};
using VariantPtr = std::shared_ptr<const Variant>;

/// Any thread may use it.
class Variants {
 public:
  Variants(Workbench& bench, const Source& source, const KernelSpec& kernel, int arch);

  VariantPtr get(const Config& config);
  /// With source lines in its PTX. It is not kept.
  VariantPtr with_lines(const Config& config) const;
  /// The default, whose failure to compile is an error.
  VariantPtr get_default();

 private:
  CompileJob job_for(const Config& config, bool with_lines) const;

  Workbench& bench_;
  const Source& source_;
  const KernelSpec& kernel_;
  Space space_;
  int arch_;
  std::mutex mutex_;
  std::map<Config, std::shared_future<VariantPtr>> recent_;
};

}  // namespace winnow
