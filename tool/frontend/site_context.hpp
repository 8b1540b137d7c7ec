// One launch of an annotated kernel in one parse: what the parts that read it all start from.
#pragma once

#include "core/kernel_spec.hpp"
#include "frontend/annotation.hpp"
#include "frontend/slice.hpp"
#include "frontend/tracer.hpp"

namespace winnow::frontend {

struct SiteContext {
  const TranslationUnit& tu;
  const Declarations& declarations;
  const Annotation& annotation;
  const LaunchCall& site;
  const clang::FunctionDecl& instance;  ///< The kernel that is launched.
  const clang::FunctionDecl& written;   ///< Its definition, or its template's.
  size_t entity;
  Tracer& tracer;

  const TracedLaunch& launch() const { return *tracer.launch(); }
  Location where() const { return tu.location(site.call->getBeginLoc()); }

  /// The macro of that name as the kernel sees it, or else as its launch does.
  const MacroDefinition* macro(const std::string& name) const;
  /// What a name, perhaps qualified, means at the kernel or else at the launch.
  std::vector<const clang::NamedDecl*> lookup(const std::string& name) const;
  /// The type as code at the end of the file can spell it.
  std::string spell(clang::QualType type) const;
};

}  // namespace winnow::frontend
