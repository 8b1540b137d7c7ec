// Reads one launch of an annotated kernel, in one parse, into a KernelSpec.
#pragma once

#include "frontend/annotation.hpp"
#include "frontend/declarations.hpp"
#include "frontend/frontend.hpp"

namespace winnow::frontend {

struct AnnotatedLaunch {
  Annotation annotation;
  LaunchCall site;
  int ordinal = 0;  ///< Among the launches at one place: a macro or a template can make several.
};

struct Reading {
  KernelSpec kernel;  ///< With one site, and the slice of this parse.
  /// Configurations that agree in all of these take the same branch of every `#if`.
  std::vector<Expr> branch_keys;
  std::map<std::string, size_t> macros;  ///< The tunable that each macro is.
  std::vector<Diagnostic> warnings;
  int ordinal = 0;
};

/// `defaults` is whether the parse is of the source as it stands.
Reading read_kernel(const TranslationUnit& tu, const Declarations& declarations, const AnnotatedLaunch& launch,
                    const AnalysisRequest& request, bool defaults);

}  // namespace winnow::frontend
