// The conditions of the `#if`s that tunables decide, as expressions.
#pragma once

#include "frontend/tunables.hpp"

namespace winnow::frontend {

std::vector<Expr> find_branch_keys(const SiteContext& context, const BoundTunables& bound, const Influence& influence);

}  // namespace winnow::frontend
