// A texture's description as JSON, the same in a capture and in the worker's messages.
#pragma once

#include <nlohmann/json.hpp>

#include "core/workload.hpp"

namespace winnow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Texture, width, height, linear, channels, channel_bits, channel_kind, address_modes,
                                   interpolated, normalized_coordinates, normalized_values)

}  // namespace winnow
