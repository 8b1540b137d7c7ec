// Folders of captured launches. docs/formats.md has the format.
#pragma once

#include "core/capture.hpp"
#include "support/files.hpp"

namespace winnow {

/// None if there is no such folder.
std::vector<Capture> read_captures(const std::string& folder, const std::string& key);

/// The bytes of a captured item, cut to whole elements.
std::string captured_bytes(const WorkloadItem& item, const Layout& layout);

struct StoredCapture {
  std::string file;
  size_t bytes = 0;
};

/// Moves what a program has written to `staging` to the folders that its pragmas name, or all of it to `folder`. The
/// earlier captures of the same kernels go.
std::vector<StoredCapture> store_captures(const fs::path& staging, const std::string& folder,
                                          const DiagnosticSink& report);

}  // namespace winnow
