#include "core/trial.hpp"

#include <algorithm>
#include <array>

namespace winnow {
namespace {

constexpr auto kStatusNames = std::to_array<std::string_view>(
    {"ok", "compile_failed", "launch_failed", "wrong_result", "out_of_bounds", "faulted", "timed_out", "not_recorded"});

}  // namespace

std::string_view to_string(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

std::optional<Status> status_named(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

}  // namespace winnow
