// NVRTC reads no host header. This writes what stands in for those that a slice uses.
#pragma once

#include "frontend/declarations.hpp"

namespace winnow::frontend {

std::string nvrtc_prelude(const TranslationUnit& tu, const Declarations& declarations,
                          const std::vector<bool>& reached);

/// Whether NVRTC, or the prelude, has this system macro in a form of its own.
bool nvrtc_defines(const std::string& macro);

}  // namespace winnow::frontend
