// The guards of a winner: what it may assume, less what other sizes have shown that it does not.
#pragma once

#include "core/selection.hpp"
#include "pipeline/confirmer.hpp"

namespace winnow {

/// `confirmer` has confirmed `config`, or is null where there is no GPU to try other sizes on.
Guards guards_for(Scenario& scenario, const Config& config, Confirmer* confirmer);

/// Whether a dispatcher has all that the guards name. It does not have what is in device variables.
bool can_be_checked(const KernelSpec& kernel, const Guards& guards);

/// Whether `config` is right wherever the default is. A fixed tunable's value must be, since no guard can stop it.
bool needs_no_guards(Scenario& scenario, const Config& config, Confirmer& confirmer);

}  // namespace winnow
