// NumPy's .npy files, as the contents of a buffer.
#pragma once

#include "core/diagnostic.hpp"
#include "core/workload.hpp"

namespace winnow {

/// The data of a file, which must be whole elements of `layout` in C order. Errors point at `where`.
std::string npy_data(std::string_view file, const Layout& layout, const std::string& name, const Location& where);

}  // namespace winnow
