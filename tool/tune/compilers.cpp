#include "tune/compilers.hpp"

#include <fmt/format.h>

#include "compile/nvrtc.hpp"
#include "support/embedded.hpp"
#include "support/hash.hpp"

namespace winnow {
namespace {

class CachedCompiler : public Compiler {
 public:
  CachedCompiler(std::unique_ptr<Compiler> compiler, Cache& cache) : compiler_(std::move(compiler)), cache_(cache) {}

  Compiled compile(const CompileJob& job) override {
    const std::string key = hash_of({identity(), encode(job)});
    // A thread that asks for what another is compiling waits for that.
    const std::scoped_lock turn(mutex_for(key));
    if (std::optional<Compiled> known = decode_compiled(cache_.compilation(key).value_or(""))) return std::move(*known);
    Compiled compiled = compiler_->compile(job);
    // A crash or a deadline may be the machine's fault, so the next run tries again. So may a failure of nvcc, which
    // needs memory and a disk, and reads headers that are no part of the key.
    if (compiled.status == Status::ok || (compiled.status == Status::compile_failed && job.headers.empty()))
      cache_.put_compilation(key, encode(compiled));
    return compiled;
  }

  std::string identity() const override { return compiler_->identity(); }

 private:
  std::mutex& mutex_for(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    return by_key_[key];
  }

  std::unique_ptr<Compiler> compiler_;
  Cache& cache_;
  std::mutex mutex_;
  std::map<std::string, std::mutex> by_key_;
};

}  // namespace

Compiler& Compilers::nvrtc(const Toolkit& toolkit) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Compiler>& known = nvrtc_[toolkit.nvrtc];
  if (!known) known = cached(std::make_unique<Nvrtc>(toolkit, deadline_seconds_));
  return *known;
}

std::unique_ptr<Compiler> Compilers::cached(std::unique_ptr<Compiler> compiler) {
  return std::make_unique<CachedCompiler>(std::move(compiler), cache_);
}

worker::Prepare prepared_for_worker(Compiler& nvrtc, int arch, const Workload& workload) {
  const std::string source = fmt::format("{}{}{}", embedded("tool/core/element.hpp"),
                                         embedded("tool/verify/comparison.hpp"), embedded("tool/worker/support.cu"));
  // Without fused multiply-adds, the GPU fills a buffer with exactly what the model reads from it.
  const Compiled support =
      nvrtc.compile({source, "", {fmt::format("-arch=sm_{}", arch), "-std=c++17", "--fmad=false"}});
  if (support.status != Status::ok)
    fail_environment("NVRTC cannot compile for this GPU: " + first_error(support.log),
                     "use a CUDA Toolkit that knows its architecture");
  return {support.cubin, workload.buffers, workload.tolerance};
}

}  // namespace winnow
