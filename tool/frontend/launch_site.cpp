#include "frontend/launch_site.hpp"

namespace winnow::frontend {

Site read_site(const SiteContext& context) {
  const TranslationUnit& tu = context.tu;
  const TextIndex& index = tu.index();
  const clang::CUDAKernelCallExpr& call = *context.site.call;
  const Position begin = tu.expanded(call.getBeginLoc());
  const Range open = index.next_token(tu.expanded(call.getConfig()->getBeginLoc()));
  const Range close = index.next_token(tu.expanded(call.getConfig()->getRParenLoc()));
  const Range arguments = index.next_token({close.file, close.end});
  const Range end = index.next_token(tu.expanded(call.getRParenLoc()));
  if (index.text(open) != "<<<" || index.text(close) != ">>>" || index.text(arguments) != "(" ||
      index.text(end) != ")" || begin.file != end.file)
    fail_input(context.where(), "this launch is written inside a macro",
               "write kernel<<<...>>>(...) out; it may be a macro's argument");

  const Unit& unit = context.declarations.units[context.site.unit];
  Site site{.where = context.where(),
            .opening = index.span({begin.file, begin.offset, open.end}),
            .middle = index.span({close.file, close.begin, arguments.end}),
            .closing = index.span(end),
            .declare_at = index.span({unit.range.file, unit.range.begin, unit.range.begin})};
  site.arguments = llvm::count_if(
      call.arguments(), [](const clang::Expr* argument) { return !llvm::isa<clang::CXXDefaultArgExpr>(argument); });
  for (const Unit::Scope& scope : unit.scopes) site.namespaces.push_back(scope.opening);
  if (const auto* callee = llvm::dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreParenImpCasts()))
    for (const clang::TemplateArgumentLoc& argument : callee->template_arguments())
      walk(argument.getArgument().getKind() == clang::TemplateArgument::Expression ? argument.getSourceExpression()
                                                                                   : nullptr,
           [&](const clang::Stmt& part) {
             const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(&part);
             if (name && llvm::isa<clang::VarDecl>(name->getDecl()) && !name->hasQualifier() &&
                 !name->hasExplicitTemplateArgs())
               site.callee_locals.push_back(name->getDecl()->getNameAsString());
             return true;
           });
  return site;
}

}  // namespace winnow::frontend
