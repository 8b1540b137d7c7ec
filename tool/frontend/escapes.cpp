#include "frontend/escapes.hpp"

#include <clang/AST/StmtCXX.h>
#include <fmt/format.h>

namespace winnow::frontend {
namespace {

using llvm::dyn_cast;
using llvm::isa;

using Report = std::function<void(TunableSet, Position, std::string_view)>;

/// A number, a dim3, or a plain struct: a local of this type only carries a value on.
bool is_plain(clang::QualType type, const clang::ASTContext& ast) {
  type = type.getNonReferenceType();
  return type->isIntegralOrEnumerationType() || type->isRealFloatingType() ||
         (type->isRecordType() && type.isTriviallyCopyableType(ast));
}

/// Tunables may appear in these without the program's result depending on them.
bool is_harmless(const clang::Stmt& stmt) {
  const auto* call = dyn_cast<clang::CallExpr>(&stmt);
  const auto* cast = dyn_cast<clang::CStyleCastExpr>(&stmt);
  const auto* choice = dyn_cast<clang::IfStmt>(&stmt);
  return isa<clang::CUDAKernelCallExpr>(stmt) || asserted(stmt) ||
         (call && (prints(stmt) || callee_name(*call) == "cudaFuncSetAttribute")) ||
         (cast && cast->getType()->isVoidType() && place_of(cast->getSubExpr())) || (choice && refuses(*choice));
}

/// Follows tunables through the locals and return values of host functions.
class HostFlow {
 public:
  HostFlow(const SiteContext& context, const Influence& influence, const Roots& roots, Report report)
      : context_(context), tu_(context.tu), influence_(influence), report_(std::move(report)), carried_(roots.locals) {}

  void run() {
    for (auto before = carried_;; before = carried_) {
      for (const clang::FunctionDecl* function : context_.declarations.host_functions) visit_function(*function);
      if (before == carried_) return;
    }
  }

  TunableSet tunables_in(const clang::Stmt* stmt) const {
    if (!stmt || is_harmless(*stmt)) return 0;
    const Range range = tu_.covering(stmt->getSourceRange());
    std::vector<Range> except;
    for (const Range& part : harmless_)
      if (part.file == range.file && part.begin >= range.begin && part.end <= range.end) except.push_back(part);
    TunableSet tunables = influence_.on_value(range, except);
    walk(stmt, [&](const clang::Stmt& part) {
      const auto* name = dyn_cast<clang::DeclRefExpr>(&part);
      const auto* call = dyn_cast<clang::CallExpr>(&part);
      const clang::Decl* source = name                              ? name->getDecl()
                                  : call && call->getDirectCallee() ? as_written(call->getDirectCallee())
                                                                    : nullptr;
      if (source && carried_.contains(source)) tunables |= carried_.at(source);
      return !is_harmless(part) && !isa<clang::LambdaExpr>(part);
    });
    return tunables;
  }

 private:
  void visit_function(const clang::FunctionDecl& function) {
    function_ = &function;
    harmless_.clear();
    walk(function.getBody(), [&](const clang::Stmt& stmt) {
      if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&stmt))
        harmless_.push_back(tu_.covering(lambda->getBody()->getSourceRange()));
      if (is_harmless(stmt)) harmless_.push_back(tu_.covering(stmt.getSourceRange()));
      return true;
    });
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function))
      for (const clang::CXXCtorInitializer* member : constructor->inits())
        if (member->isWritten()) escape(tunables_in(member->getInit()), *member->getInit(), "initializes a member");
    visit(function.getBody(), 0);
  }

  void escape(TunableSet tunables, const clang::Stmt& stmt, std::string_view why) const {
    report_(tunables, tu_.expanded(stmt.getBeginLoc()), why);
  }
  void carry(const clang::Decl* holder, TunableSet tunables) {
    if (tunables) carried_[holder] |= tunables;
  }

  /// `control` holds the tunables that decide whether the statement runs.
  void visit(const clang::Stmt* stmt, TunableSet control) {
    if (!stmt) return;
    if (const auto* expr = dyn_cast<clang::Expr>(stmt)) {
      visit_effect(*expr, control);
    } else if (const auto* declarations = dyn_cast<clang::DeclStmt>(stmt)) {
      for (const clang::Decl* decl : declarations->decls()) visit_local(*decl, control);
    } else if (const auto* choice = dyn_cast<clang::IfStmt>(stmt)) {
      if (refuses(*choice)) return;
      visit(choice->getInit(), control);
      control |= computed(choice->getCond());
      visit(choice->getThen(), control);
      visit(choice->getElse(), control);
    } else if (const auto* result = dyn_cast<clang::ReturnStmt>(stmt)) {
      const TunableSet tunables = control | computed(result->getRetValue());
      if (is_plain(function_->getReturnType(), tu_.ast()) && !function_->isMain())
        carry(function_, tunables);
      else
        escape(tunables, *stmt, "decides what host code does");
    } else {
      const bool loops = isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(stmt);
      if (isa<clang::BreakStmt, clang::ContinueStmt, clang::GotoStmt>(stmt))
        escape(control, *stmt, "bounds a host loop");
      for (const clang::Stmt* child : stmt->children()) {
        const auto* test = llvm::dyn_cast_or_null<clang::Expr>(child);
        if (loops && test && test->getType()->isBooleanType()) escape(tunables_in(test), *test, "bounds a host loop");
        visit(child, control);
      }
    }
  }

  void visit_local(const clang::Decl& decl, TunableSet control) {
    if (isa<clang::StaticAssertDecl>(decl)) return;
    const auto* variable = dyn_cast<clang::VarDecl>(&decl);
    const clang::SourceRange type = variable && variable->getTypeSourceInfo()
                                        ? variable->getTypeSourceInfo()->getTypeLoc().getSourceRange()
                                        : decl.getSourceRange();
    const Range written = type.getBegin().isMacroID() && decl.getLocation().isMacroID() ? Range() : tu_.covering(type);
    const TunableSet value = variable ? computed(variable->getInit()) : 0;
    if (variable && is_plain(variable->getType(), tu_.ast()) &&
        !(influence_.on_value(written) & ~influence_.around(written))) {
      carry(variable, value | control | influence_.around(written));
      return;
    }
    report_(value | influence_.on_value(written), tu_.expanded(decl.getLocation()), "shapes a host object");
  }

  void visit_effect(const clang::Expr& whole, TunableSet control) {
    const clang::Expr& expr = *whole.IgnoreImplicit()->IgnoreParens();
    if (const auto* launch = dyn_cast<clang::CUDAKernelCallExpr>(&expr)) {
      escape(control, expr, "decides whether a kernel is launched");
      for (const clang::Expr* argument : launch->arguments())
        if (argument->getType()->isPointerType())
          escape(tunables_in(argument), *argument, "moves a pointer that is passed to a kernel");
    }
    if (is_harmless(expr)) return;
    const std::optional<Place> target = assigned(expr) ? place_of(assigned(expr)) : std::nullopt;
    const auto* variable = target ? llvm::dyn_cast_or_null<clang::VarDecl>(target->variable) : nullptr;
    const TunableSet tunables = computed(&expr) | control;
    if (variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
        is_plain(variable->getType(), tu_.ast()) && is_plain(assigned(expr)->getType(), tu_.ast()))
      carry(variable, tunables);
    else
      escape(tunables, expr, "is used by host code");
  }

  /// The tunables in a value. Those that it hands to anything but plain arithmetic escape.
  TunableSet computed(const clang::Expr* expr) {
    walk(expr, [&](const clang::Stmt& part) {
      if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&part)) {
        if (is_host_only(*lambda->getCallOperator()) ||
            lambda->getCallOperator()->getAttr<clang::CUDADeviceAttr>() == nullptr ||
            lambda->getCallOperator()->getAttr<clang::CUDADeviceAttr>()->isImplicit())
          visit(lambda->getBody(), 0);
        return false;
      }
      if (is_harmless(part)) return false;
      if (!only_computes(part, 0)) {
        const auto* call = dyn_cast<clang::CallExpr>(&part);
        const bool allocates =
            isa<clang::CXXNewExpr>(part) || (call && llvm::StringRef(callee_name(*call)).contains_insensitive("alloc"));
        for (const clang::Stmt* operand : part.children()) {
          if (call && operand == call->getCallee()) continue;
          escape(tunables_in(operand), part, allocates ? "sizes an allocation" : "is passed to host code");
        }
      }
      return true;
    });
    return tunables_in(expr);
  }

  /// Whether this one node does nothing with its operands but compute a value.
  bool only_computes(const clang::Stmt& stmt, int depth) const {
    constexpr int kMaxDepth = 6;
    if (isa<clang::CXXNewExpr>(stmt)) return false;
    if (const auto* built = dyn_cast<clang::CXXConstructExpr>(&stmt)) return is_plain(built->getType(), tu_.ast());
    const auto* call = dyn_cast<clang::CallExpr>(&stmt);
    if (!call || !call->getDirectCallee()) return !call || call->isTypeDependent();
    const clang::FunctionDecl& callee = *as_written(call->getDirectCallee());
    if (call->getDirectCallee()->isTrivial() || callee.isConstexpr()) return true;
    if (!tu_.expanded(callee.getLocation()).valid())
      return call->getType()->isArithmeticType() && llvm::all_of(call->arguments(), [](const clang::Expr* argument) {
               return argument->getType()->isArithmeticType();
             });
    bool pure = callee.getBody() && depth < kMaxDepth && is_plain(call->getType(), tu_.ast());
    walk(callee.getBody(), [&](const clang::Stmt& part) {
      const bool harmless = is_harmless(part) && !isa<clang::CUDAKernelCallExpr>(part);
      const std::optional<Place> target = assigned(part) ? place_of(assigned(part)) : std::nullopt;
      const bool local_effect =
          !assigned(part) || (target && target->variable && target->variable->getDeclContext() == &callee);
      pure = pure && (harmless || (local_effect && only_computes(part, depth + 1)));
      return pure && !harmless;
    });
    return pure;
  }

  const SiteContext& context_;
  const TranslationUnit& tu_;
  const Influence& influence_;
  Report report_;
  std::map<const clang::Decl*, TunableSet> carried_;  ///< By local variable, and by function for what it returns.
  const clang::FunctionDecl* function_ = nullptr;
  std::vector<Range> harmless_;
};

/// What a copy of the kernel would need, but cannot have, a copy of.
void find_uncopyable(const SiteContext& context, const Influence& influence, const std::vector<bool>& reached,
                     TunableSet compiled, const Report& report) {
  const Declarations& declarations = context.declarations;
  for (size_t i = 0; i < declarations.entities.size(); ++i) {
    const Entity& entity = declarations.entities[i];
    const TunableSet tunables = i == context.entity ? compiled : influence.on_code(i);
    if (entity.kind == Entity::Kind::host_variable) report(tunables, entity.at, "shapes a host variable");
    if (!reached[i]) continue;
    if (entity.kind == Entity::Kind::device_variable)
      report(tunables, entity.at, "shapes a device variable, which all variants share");
    if (entity.mutable_static.valid())
      report(tunables, entity.mutable_static, "changes a function with a static variable, which all variants share");
    if (entity.kind == Entity::Kind::ambient && !(influence.on_interface(i) & tunables))
      report(tunables, entity.at, "changes an operator or a specialization, which has no name to give a copy");
  }
  for (const Reference& reference : declarations.references)
    if (reference.from >= 0 && reached[reference.from] && reference.to >= 0 && reference.renames &&
        !reference.spelled.valid())
      report(influence.on_code(reference.to), reference.at, "changes something whose name a macro pastes together");
  for (const clang::ParmVarDecl* parameter : context.written.parameters())
    report(influence.on_value(context.tu.covering(parameter->getSourceRange())),
           context.tu.expanded(parameter->getLocation()), "changes the type of a kernel parameter");
  for (const auto& [kernel, at] : declarations.kernel_addresses)
    if (kernel == static_cast<int>(context.entity)) report(compiled, at, "changes a kernel whose address is used");
}

}  // namespace

void find_escapes(const SiteContext& context, const Influence& influence, const Roots& roots,
                  const std::vector<bool>& reached, std::vector<Tunable>& tunables) {
  const TextIndex& index = context.tu.index();
  const Report report = [&](TunableSet set, Position at, std::string_view why) {
    for (size_t i = 0; set != 0 && i < tunables.size(); ++i)
      if ((set & only(i)) && !tunables[i].escape)
        tunables[i].escape = {Severity::note,
                              index.location(at),
                              fmt::format("'{}' {}, so it gets one value for the whole build", tunables[i].name, why),
                              {}};
  };
  TunableSet compiled = 0;
  for (size_t i = 0; i < tunables.size(); ++i) compiled |= tunables[i].compiled ? only(i) : 0;
  find_uncopyable(context, influence, reached, compiled, report);
  HostFlow flow(context, influence, roots, report);
  flow.run();

  const auto hold = [&](TunableSet set, const std::string& why) {
    for (size_t i = 0; i < tunables.size(); ++i) {
      if (!(set & only(i)) || !tunables[i].escape || !tunables[i].escape->way_out.empty()) continue;
      tunables[i].held = true;
      tunables[i].escape->severity = Severity::warning;
      tunables[i].escape->way_out = fmt::format("it keeps its default, because {}", why);
    }
  };
  for (size_t i = 0; i < tunables.size(); ++i) {
    const auto elsewhere = [&](const Span& span) { return span.file != index.files().front().path; };
    if (tunables[i].held)
      hold(only(i), "this file does not write its value out; define it here as a constant to tune it");
    if (std::ranges::any_of(tunables[i].definitions, elsewhere))
      hold(only(i), "other files that include its header would disagree; define it in this file to tune it");
    tunables[i].held = tunables[i].held && tunables[i].escape;
  }
  for (size_t i = 0; i < context.declarations.entities.size(); ++i)
    if (const Entity& other = context.declarations.entities[i];
        other.kind == Entity::Kind::kernel && i != context.entity)
      hold(influence.on_code(i),
           fmt::format("it would also change kernel '{}' unverified; give that kernel a constant of its own",
                       other.name));
  for (const LaunchCall& other : context.declarations.launches)
    if (other.call != context.site.call && other.call->getConfig())
      hold(flow.tunables_in(other.call->getConfig()->getArg(0)) | flow.tunables_in(other.call->getConfig()->getArg(1)) |
               flow.tunables_in(other.call->getCallee()),
           fmt::format("it would also change the launch at line {} unverified; give that launch a constant of its own",
                       context.tu.location(other.call->getBeginLoc()).line));
  for (const clang::CallExpr* call : context.declarations.calls)
    if (call->getDirectCallee() && as_written(call->getDirectCallee()) == context.site.launcher)
      for (const clang::Expr* argument : call->arguments())
        if (!argument->getType()->isPointerType())
          hold(flow.tunables_in(argument),
               "it reaches the launch through a parameter; use it in the launcher directly");
}

}  // namespace winnow::frontend
