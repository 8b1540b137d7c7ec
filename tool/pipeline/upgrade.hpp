// Entries whose fingerprint has version 1 were compared once, within a tolerance, and have no envelope. Until a GPU has
// checked them again they run at their tuned sizes alone.
#pragma once

#include "core/selection.hpp"
#include "pipeline/source.hpp"

namespace winnow {

inline bool lacks_envelope(const Selection& entry) { return entry.fingerprint.version < Fingerprint::kVersion; }

/// The entry as a table may hold it, with a note on what that means.
Selection confined_to_tuned_size(Workbench& bench, const KernelSpec& kernel, Selection entry);

/// Verifies the kernel's older entries for `gpu` without a new search, if there is a GPU to do it on. Each gets an
/// envelope, or gives way to the default with a warning.
void upgrade_entries(Workbench& bench, Source& source, size_t kernel_index, const model::Gpu& gpu);

}  // namespace winnow
