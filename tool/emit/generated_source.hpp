// The source that the compiler gets in place of the user's.
#pragma once

#include "emit/launch_table.hpp"

namespace winnow {

/// It includes `<stem>.winnow.hpp` and `winnow/dispatch.hpp` from its own folder.
/// `foreign` are kernels of other sources, which this one may launch.
std::string generated_source(const SourcePlan& plan, const std::string& stem, std::span<const LaunchTable> tables,
                             std::span<const KernelSpec> foreign, bool allow_unverified);

}  // namespace winnow
