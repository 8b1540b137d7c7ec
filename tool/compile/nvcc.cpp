#include "compile/nvcc.hpp"

#include <fmt/format.h>

#include "support/clock.hpp"

namespace winnow {

Compiled compile_with_nvcc(const NvccCommand& command, const Toolkit& toolkit, const fs::path& source,
                           const std::string& kernel, const std::vector<std::string>& linked, int arch,
                           double deadline_seconds) {
  const Stopwatch clock;
  const TemporaryFolder folder;
  const NvccCommand::Target target = target_for(command, arch).value_or(NvccCommand::Target{arch, arch, ""});
  const fs::path cubin = folder.path() / "finalists.cubin";
  CommandLine words = {toolkit.nvcc};
  words.insert(words.end(), command.common.begin(), command.common.end());
  words.insert(words.end(),
               {fmt::format("-gencode=arch=compute_{0}{2},code=sm_{1}{2}", target.virtual_arch,
                            target.real_arch > 0 ? target.real_arch : arch, target.suffix),
                "-Xptxas=-v", "--keep", "--keep-dir", folder.path(), "-cubin", "-x", "cu", source, "-o", cubin});
  if (command.relocatable) {
    words.insert(words.end(), {"-rdc=true", "-dlink", fmt::format("-Xnvlink=--kernels-used={}", kernel)});
    words.insert(words.end(), linked.begin(), linked.end());
  }
  const Finished finished = run_captured(words, deadline_seconds, command.folder);
  Compiled compiled{.status = finished.timed_out     ? Status::timed_out
                              : finished.status != 0 ? Status::compile_failed
                                                     : Status::ok,
                    .log = finished.output};
  if (finished.timed_out) compiled.log = fmt::format("error: nvcc took over {} s", deadline_seconds);
  if (compiled.status == Status::ok) compiled.cubin = read_file(cubin);
  for (const fs::directory_entry& kept : fs::directory_iterator(folder.path()))
    if (kept.path().extension() == ".ptx")
      compiled.ptx.insert(kept.path().stem() == source.stem() ? 0 : compiled.ptx.size(), read_file(kept.path()));
  compiled.seconds = clock.seconds();
  return compiled;
}

}  // namespace winnow
