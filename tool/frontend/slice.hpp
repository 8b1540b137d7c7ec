// Cuts the text that a kernel reaches into pieces from which any configuration is rendered.
#pragma once

#include "frontend/influence.hpp"

namespace winnow::frontend {

/// Where the values of tunables are written.
struct ValuePlaces {
  std::map<const MacroDefinition*, TunableSet> macros;
  std::map<Range, TunableSet> initializers;
};

struct SliceRequest {
  size_t kernel = 0;
  std::vector<bool> reached;
  ValuePlaces values;
};

Slice cut_slice(const TranslationUnit& tu, const Declarations& declarations, const Influence& influence,
                const SliceRequest& request);

}  // namespace winnow::frontend
