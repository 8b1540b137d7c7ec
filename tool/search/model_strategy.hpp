// The funnel: a surrogate of the model chooses what to compile, and the model, corrected by what has been measured,
// chooses what to time.
#pragma once

#include "search/strategy.hpp"

namespace winnow {

std::unique_ptr<Strategy> make_model_strategy(const StrategyOptions& options);

}  // namespace winnow
