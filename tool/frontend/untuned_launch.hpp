#pragma once

#include "core/diagnostic.hpp"

namespace winnow::frontend {

/// One launch cannot be tuned. That is only a warning if the same pragmas serve another launch.
struct UntunedLaunch : Error {
  UntunedLaunch(Location where, std::string message, std::string way_out)
      : Error(Fault::input, {Severity::error, std::move(where), std::move(message), std::move(way_out)}) {}
};

}  // namespace winnow::frontend
