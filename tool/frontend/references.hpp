// The one AST visitor: it finds what each declaration refers to.
#pragma once

#include "frontend/declarations.hpp"

namespace winnow::frontend {

/// Adds what `decl` refers to. It is part of entity `from`, and written in unit `unit`.
void collect_references(const TranslationUnit& tu, Declarations& declarations, const clang::Decl& decl, size_t from,
                        size_t unit);

}  // namespace winnow::frontend
