// What the fuzzers call. The suite calls it too, on all that they have found.
#pragma once

#include <string_view>

namespace winnow::test {

/// Each returns whether the text was taken. Any other way out than that is a fault.
bool read_pragma(std::string_view text);
bool read_ptx(std::string_view text);
bool walk_ptx(std::string_view text);

}  // namespace winnow::test
