// From the lock file's entries to the files that a compiler reads.
#pragma once

#include "emit/launch_table.hpp"
#include "pipeline/source.hpp"

namespace winnow {

/// How the lock file names a source: from the lock file's folder if it is within that, or else by its name alone.
std::string lock_name_of(const Source& source, const fs::path& lock);

/// Whether the entry was made for a kernel of that name in this file and target, however long ago.
bool is_about(const Selection& entry, const Source& source, const Settings& settings, const std::string& kernel);
/// Whether it was made for this kernel as it is now.
bool is_fresh(const Selection& entry, Source& source, size_t kernel_index);
/// Whether it is about one of the file's kernels, and fresh for none.
bool is_stale(const Selection& entry, Source& source, const Settings& settings);

/// The entry's configuration. The lock file is text that anyone can edit, and its names end up in code, so an entry
/// that does not fit the kernel is an error.
Config config_in(const Selection& entry, const KernelSpec& kernel, const std::string& lock);

/// A table without entries for each kernel.
std::vector<LaunchTable> empty_tables(Source& source);
/// Warns of the entries that are stale.
std::vector<LaunchTable> tables_from(Workbench& bench, Source& source, std::span<const Selection> entries);

/// Writes the source as `path`, with the table header and the runtime beside it. Returns the header's path.
fs::path write_generated(Source& source, std::span<const LaunchTable> tables, const fs::path& path,
                         bool allow_unverified);

}  // namespace winnow
