// Tunes a kernel, and keeps the lock file.
#pragma once

#include "pipeline/funnel.hpp"
#include "store/lock_file.hpp"

namespace winnow {

enum class Retune {
  everything,
  what_is_needed,  ///< As a build does: what the lock file lacks, has stale, or could now have better.
};

using ResultSink = std::function<void(const Result&)>;

/// The GPUs that the settings name. Without any: the one that is present, if there is one.
std::vector<model::Gpu> chosen_gpus(Workbench& bench);

/// Tunes for all of the kernel's workloads on all of `gpus`, and puts the winners in the lock file.
void tune_kernel(Workbench& bench, Source& source, size_t kernel_index, const std::vector<model::Gpu>& gpus,
                 Retune retune, const ResultSink& done);

}  // namespace winnow
