#pragma once

#include "core/diagnostic.hpp"

namespace winnow::frontend {

/// Thrown when a kernel's pragmas name something that one of its launches does not have. Another launch may have it.
struct UnknownTunable : Error {
  using Error::Error;
};

}  // namespace winnow::frontend
