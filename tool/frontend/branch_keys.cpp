#include "frontend/branch_keys.hpp"

#include "core/expr_parser.hpp"
#include "frontend/macro_expansion.hpp"

namespace winnow::frontend {
namespace {

/// None where the condition rests on a macro that another such `#if` defines, or on more than arithmetic.
std::optional<Expr> read_test(const SiteContext& context, const BoundTunables& bound, const Influence& influence,
                              const Directive& test) {
  if (test.keyword.ends_with("def")) return std::nullopt;
  bool known = true;
  const auto macro_named = [&](const std::string& name) {
    known = known && !influence.defined_conditionally(name);
    return context.tu.macro_at(name, test.range.start());
  };
  const auto tunable_named = [&](const std::string& name) -> std::optional<size_t> {
    const MacroDefinition* macro = context.tu.macro_at(name, test.range.start());
    const bool tuned = bound.roots.macros.contains(name) && (!macro || bound.macros.contains(macro));
    return tuned ? std::optional<size_t>(std::countr_zero(bound.roots.macros.at(name))) : std::nullopt;
  };
  try {
    const std::vector<Token> written = tokenize(context.tu.index().text(test.arguments), {});
    std::vector<Token> tokens;
    for (TokenCursor cursor(written, {}); !cursor.at_end();) {
      if (!cursor.accept("defined")) {
        tokens.push_back(cursor.take());
        continue;
      }
      const bool parenthesised = cursor.accept("(");
      tokens.push_back({Token::Kind::number, macro_named(cursor.take().text) ? "1" : "0", {}});
      if (parenthesised) cursor.expect(")");
    }
    tokens = expand_macros(tokens,
                           [&](const std::string& name) { return tunable_named(name) ? nullptr : macro_named(name); });
    const Vocabulary vocabulary{.name = [&](const std::string& name, const Location&) {
      return tunable_named(name) ? Expr::name(bound.tunables[*tunable_named(name)].name) : Expr(0);
    }};
    const Expr condition = parse_expression(TokenCursor(tokens, {}), vocabulary);
    return known ? std::optional(Expr::make(Op::not_equal, {condition, 0})) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Expr> find_branch_keys(const SiteContext& context, const BoundTunables& bound, const Influence& influence) {
  std::vector<Expr> keys;
  const auto add = [&](const Expr& key) {
    if (!key.constant() && std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
  };
  for (const Influence::Branching& branching : influence.branchings())
    for (const Directive& test : branching.conditional->tests) {
      if (const std::optional<Expr> condition = read_test(context, bound, influence, test)) {
        add(*condition);
        continue;
      }
      for (size_t i = 0; i < bound.tunables.size(); ++i)
        if (branching.tunables & only(i)) add(Expr::name(bound.tunables[i].name));
    }
  return keys;
}

}  // namespace winnow::frontend
