// `winnow nvcc`: tunes, generates and compiles, around one compiler command.
#pragma once

#include "pipeline/tuner.hpp"

namespace winnow {

/// Returns the compiler's exit status.
int launch_compiler(Workbench& bench, const CommandLine& words, const ResultSink& done);

}  // namespace winnow
