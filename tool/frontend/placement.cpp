#include "frontend/placement.hpp"

#include <fmt/format.h>

#include "frontend/launch_site.hpp"

namespace winnow::frontend {
namespace {

/// The first token of code after the pragma and any further ones.
Position target_of(const TranslationUnit& tu, const Pragma& pragma) {
  Range next = tu.index().next_token({pragma.range.file, pragma.range.end});
  for (const Pragma& other : tu.pragmas())
    if (other.range.contains(next.start())) next = tu.index().next_token({other.range.file, other.range.end});
  return next.start();
}

int kernel_at(const Declarations& declarations, Position at) {
  for (int i = 0; const Entity& entity : declarations.entities) {
    if (entity.kind == Entity::Kind::kernel && any_contains(entity.ranges, at) && !any_contains(entity.bodies, at))
      return i;
    ++i;
  }
  return -1;
}

bool launches(const Declarations& declarations, const LaunchCall& launch, int kernel) {
  if (launch.kernel) return declarations.entity_of(launch.kernel) == kernel;
  const auto* unresolved = llvm::dyn_cast<clang::OverloadExpr>(launch.callee);
  return unresolved && llvm::any_of(unresolved->decls(),
                                    [&](const clang::Decl* decl) { return declarations.entity_of(decl) == kernel; });
}

/// Whether the launch is in the statement that starts at `target`, as in `check(cudaLaunchKernel(...));`.
bool is_in_statement(const TranslationUnit& tu, const LaunchCall& launch, Position target) {
  const Position start = tu.expanded(launch.call->getBeginLoc());
  if (!target.valid() || start.file != target.file || start.offset < target.offset) return false;
  return std::ranges::none_of(tu.index().tokens({start.file, target.offset, start.offset}), [&](const RawToken& token) {
    return llvm::is_contained({";", "{"}, tu.index().text(start.file, token));
  });
}

/// A header's template has launches only in the sources that instantiate it.
bool is_in_unused_template(const TranslationUnit& tu, const Declarations& declarations, Position at) {
  return at.file > 0 && std::ranges::any_of(declarations.host_functions, [&](const clang::FunctionDecl* function) {
           return as_written(function)->isTemplated() &&
                  tu.covering(function->getBody()->getSourceRange()).contains(at);
         });
}

/// A companion's launch counts only if this source defines its kernel. The others are that companion's own affair.
bool concerns_source(const TranslationUnit& tu, const Declarations& declarations, const LaunchCall& launch) {
  if (tu.is_own(declarations.units[launch.unit].range.file)) return true;
  const clang::FunctionDecl* written = launch.kernel ? as_written(launch.kernel) : nullptr;
  return written && written->getBody() && written->isExternallyVisible() &&
         tu.expanded(written->getLocation()).file == 0;
}

/// A launch that Clang could not read is not in the AST, so its errors are the better explanation.
[[noreturn]] void refuse(const TranslationUnit& tu, Position from, const std::string& name,
                         const Diagnostic& otherwise) {
  for (const auto& [at, diagnostic] : tu.errors()) {
    if (!at.valid()) continue;
    const std::string_view text = tu.index().files()[at.file].text;
    const size_t line = text.rfind('\n', at.offset) + 1;
    const bool names_it =
        !name.empty() && text.substr(line, text.find('\n', at.offset) - line).find(name) != std::string::npos;
    if (names_it || (at.file == from.file && diagnostic.where.line == tu.index().location(from).line))
      fail_input(diagnostic.where, diagnostic.message,
                 "Clang must be able to read the kernel and its launch; check that this file's flags were given");
  }
  throw Error(Fault::input, otherwise);
}

}  // namespace

Location location_of(const TranslationUnit& tu, const LaunchCall& launch) {
  return tu.location(launch.call->getBeginLoc());
}

std::vector<AnnotatedLaunch> find_annotated_launches(const TranslationUnit& tu, const Declarations& declarations) {
  std::map<int, Annotation> of_kernel;
  std::map<const clang::CallExpr*, Annotation> of_launch;
  for (const Pragma& pragma : tu.pragmas()) {
    const Position target = target_of(tu, pragma);
    const int kernel = kernel_at(declarations, target);
    bool placed = kernel >= 0;
    if (placed) parse_clauses(pragma.tokens, pragma.where, of_kernel[kernel]);
    for (const LaunchCall& launch : declarations.launches) {
      if (kernel >= 0 || !is_in_statement(tu, launch, target)) continue;
      parse_clauses(pragma.tokens, pragma.where, of_launch[launch.call]);
      placed = true;
    }
    if (!placed && tu.is_own(pragma.range.file) && !is_in_unused_template(tu, declarations, target))
      refuse(tu, target, "",
             {Severity::error, pragma.where, "this pragma stands above neither a kernel nor a launch",
              "put it directly above a __global__ function, or a statement that launches one by its name"});
  }
  std::vector<AnnotatedLaunch> found;
  std::set<int> launched;
  for (const LaunchCall& launch : declarations.launches) {
    const auto kernel =
        std::ranges::find_if(of_kernel, [&](const auto& entry) { return launches(declarations, launch, entry.first); });
    if ((kernel == of_kernel.end() && !of_launch.contains(launch.call)) || !concerns_source(tu, declarations, launch))
      continue;
    if (kernel != of_kernel.end()) launched.insert(kernel->first);
    const auto ordinal = std::ranges::count_if(
        found, [&](const AnnotatedLaunch& other) { return location_of(tu, other.site) == location_of(tu, launch); });
    // A text that launches one kernel twice is read once. The dispatcher checks each launch against that reading.
    if (std::ranges::none_of(found, [&](const AnnotatedLaunch& other) {
          return other.site.kernel == launch.kernel && share_text(tu, other.site, launch);
        }))
      found.push_back({overlay(kernel == of_kernel.end() ? Annotation() : kernel->second, of_launch[launch.call]),
                       launch, static_cast<int>(ordinal)});
  }
  for (const auto& [kernel, annotation] : of_kernel) {
    const Entity& entity = declarations.entities[kernel];
    // A header's kernel is tuned in those files that launch it.
    if (!launched.contains(kernel) && entity.at.file == 0 && !entity.bodies.empty())
      refuse(tu, entity.at, entity.name,
             {Severity::error, annotation.where, fmt::format("kernel '{}' is never launched in this file", entity.name),
              "launch it here by its name, or name the source that launches it with --peer"});
  }
  return found;
}

}  // namespace winnow::frontend
