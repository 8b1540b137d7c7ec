// Recognises a launch in the AST, in any of its forms.
#pragma once

#include "core/kernel_spec.hpp"

namespace clang {
class CallExpr;
class Expr;
class FunctionDecl;
class Stmt;
}  // namespace clang

namespace winnow::frontend {

struct LaunchCall {
  const clang::CallExpr* call = nullptr;
  LaunchForm form;
  const clang::Expr* callee = nullptr;            ///< The name of the kernel.
  const clang::FunctionDecl* kernel = nullptr;    ///< Null if `<<<` follows something that has none.
  std::vector<const clang::Expr*> configuration;  ///< Grid, block and shared size; or the cudaLaunchConfig_t.
  std::vector<const clang::Expr*> arguments;      ///< None if they are packed in a way that cannot be followed.
  const clang::FunctionDecl* launcher = nullptr;  ///< The named function around it. Of a template, one instantiation.
  size_t unit = 0;
};

/// Without its launcher and unit.
std::optional<LaunchCall> as_launch(const clang::Stmt& stmt);

/// What a call gives as the kernel to launch, if it launches one.
const clang::Expr* kernel_operand(const clang::CallExpr& call);

/// The name in `(void*)&name`, and in its like.
const clang::Expr* without_address(const clang::Expr* expr);

/// The instantiations of a function template, or of a member of a class template, that have a body.
std::vector<const clang::FunctionDecl*> instances_of(const clang::FunctionDecl& pattern);

}  // namespace winnow::frontend
