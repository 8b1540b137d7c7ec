// Content hashes, for cache keys and fingerprints. Lock files store them, so the function must never change.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace winnow {

/// XXH3-128 of the length-prefixed parts, as 32 hexadecimal digits.
std::string hash_of(const std::vector<std::string_view>& parts);

}  // namespace winnow
