// Decides which launches each pragma covers.
#pragma once

#include "frontend/kernel_reader.hpp"

namespace winnow::frontend {

/// The launches that pragmas cover, in the order of the source. A pragma that covers none is an error.
/// The kernel of each may be defined in another source.
std::vector<AnnotatedLaunch> find_annotated_launches(const TranslationUnit& tu, const Declarations& declarations);

/// Where the launch starts, which is the same in every parse.
Location location_of(const TranslationUnit& tu, const LaunchCall& launch);

}  // namespace winnow::frontend
