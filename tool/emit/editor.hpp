// Changes to the user's files, made so that every line keeps its number.
#pragma once

#include "core/source_plan.hpp"

namespace winnow {

struct Edit {
  Span span;
  std::string text;
  bool own_lines = false;  ///< The text has directives. Otherwise it goes on the line, and no line moves.
};

/// The main file with the edits, and without its pragmas. If any edit is in a header, all the user's headers are
/// written into the result.
std::string edited(const SourcePlan& plan, std::vector<Edit> edits);

}  // namespace winnow
