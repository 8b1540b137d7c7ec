// One of the user's sources, with its compiler command, read for each architecture on demand.
#pragma once

#include "compile/nvcc_command.hpp"
#include "compile/peers.hpp"
#include "core/fingerprint.hpp"
#include "frontend/frontend.hpp"
#include "pipeline/workbench.hpp"

namespace winnow {

inline constexpr uintmax_t kLongestSource = uintmax_t{64} << 20;

class Source {
 public:
  /// `gpus` are those that `gpu.*` in a list of values may mean.
  Source(Workbench& bench, NvccCommand command, const fs::path& file, const std::vector<model::Gpu>& gpus);

  /// Gives other GPUs for `gpu.*`, before the source is first read.
  void expect(const std::vector<model::Gpu>& gpus);

  /// From now on the source is read as if it defined these fixed tunables so, and listed no other value for them.
  void fix(const Bindings& values);

  const NvccCommand& command() const { return command_; }
  const Toolkit& toolkit() const { return toolkit_; }
  const SourceOptions& options() const { return request_.options; }
  std::string stem() const { return fs::path(options().file).stem(); }

  /// The `__CUDA_ARCH__`, over ten, of the code that a GPU of `arch` runs in this build.
  int code_arch(int arch) const;
  /// As the code for a GPU of `arch` reads. Kernels are in the same order for every architecture.
  const Analysis& analysis(int arch);
  /// For what does not depend on the architecture.
  const Analysis& analysis();

  const Kin& kin() const { return kin_; }
  /// Whether any pragma can concern it. That is known without reading it with Clang, which costs a second.
  bool may_be_tuned() const;
  /// The annotated kernels of the sources whose kernels it launches.
  const std::vector<KernelSpec>& foreign_kernels();

  /// Changes with all that could make another configuration win, or the winner wrong, and with nothing else.
  Fingerprint fingerprint(const KernelSpec& kernel) const;

 private:
  int usual_arch() const;
  Analysis read();

  Workbench& bench_;
  NvccCommand command_;
  Toolkit toolkit_;
  AnalysisRequest request_;
  std::map<int, Analysis> analyses_;
  Bindings fixed_;
  Kin kin_;
  std::optional<std::vector<KernelSpec>> foreign_;
};

}  // namespace winnow
