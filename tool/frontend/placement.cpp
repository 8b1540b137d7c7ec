#include "frontend/placement.hpp"

#include <fmt/format.h>

#include "frontend/ast_util.hpp"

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

bool launches(const Declarations& declarations, const clang::CUDAKernelCallExpr& call, int kernel) {
  if (call.getDirectCallee()) return declarations.entity_of(call.getDirectCallee()) == kernel;
  const auto* unresolved = llvm::dyn_cast<clang::OverloadExpr>(call.getCallee()->IgnoreParenImpCasts());
  return unresolved && llvm::any_of(unresolved->decls(),
                                    [&](const clang::Decl* decl) { return declarations.entity_of(decl) == kernel; });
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
  std::map<const clang::CUDAKernelCallExpr*, Annotation> of_launch;
  for (const Pragma& pragma : tu.pragmas()) {
    const Position target = target_of(tu, pragma);
    const auto starts_there = [&](const LaunchCall& launch) {
      return target.valid() && tu.expanded(launch.call->getBeginLoc()) == target;
    };
    const auto launch = std::ranges::find_if(declarations.launches, starts_there);
    const int kernel = kernel_at(declarations, target);
    if (launch == declarations.launches.end() && kernel < 0)
      refuse(tu, target, "",
             {Severity::error, pragma.where, "this pragma stands above neither a kernel nor a launch",
              "put it directly above a __global__ function or a <<<...>>> statement"});
    parse_clauses(pragma.tokens, pragma.where, kernel >= 0 ? of_kernel[kernel] : of_launch[launch->call]);
  }
  std::vector<AnnotatedLaunch> found;
  std::set<int> launched;
  for (const LaunchCall& launch : declarations.launches) {
    const auto kernel = std::ranges::find_if(
        of_kernel, [&](const auto& entry) { return launches(declarations, *launch.call, entry.first); });
    if (kernel == of_kernel.end() && !of_launch.contains(launch.call)) continue;
    if (kernel != of_kernel.end()) launched.insert(kernel->first);
    found.push_back(
        {overlay(kernel == of_kernel.end() ? Annotation() : kernel->second, of_launch[launch.call]), launch});
  }
  for (const auto& [kernel, annotation] : of_kernel) {
    const Entity& entity = declarations.entities[kernel];
    // A header's kernel is tuned in those files that launch it.
    if (!launched.contains(kernel) && entity.at.file == 0)
      refuse(tu, entity.at, entity.name,
             {Severity::error, annotation.where, fmt::format("kernel '{}' is never launched in this file", entity.name),
              "launch it here with <<<...>>>"});
  }
  return found;
}

}  // namespace winnow::frontend
