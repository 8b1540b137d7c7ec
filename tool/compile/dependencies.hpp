// What a source depends on: its headers, and the dependency file that tells a build system so.
#pragma once

#include <map>

#include "core/source_options.hpp"
#include "support/files.hpp"

namespace winnow {

/// Whether the word may be in the file or a header of the user's that it includes. In doubt, true.
bool reaches_word(const fs::path& file, const SourceOptions& options, std::string_view word);

/// A compiler's Make rule, with each key of `renamed` replaced by its value, the files beside those keys left out,
/// and `more` added.
std::string with_dependencies(std::string_view rule, const std::map<std::string, std::string>& renamed,
                              const std::vector<std::string>& more);

}  // namespace winnow
