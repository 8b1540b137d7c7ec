// Where a kernel may assume, without saying so, that a size is a multiple of something that a tunable decides.
#pragma once

#include "frontend/resolver.hpp"
#include "frontend/signature.hpp"

namespace winnow::frontend {

/// `kernel` has its slots, geometry and template arguments.
std::vector<Division> find_kernel_divisions(const SiteContext& context, const KernelSpec& kernel,
                                            const Signature& signature, bool branches_on_tunables, Resolver& resolver);

}  // namespace winnow::frontend
