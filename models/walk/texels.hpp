// Where in memory a texture fetch finds its texel.
#pragma once

#include "models/launch.hpp"

namespace winnow::model {

/// The number of the nearest texel, row by row. Coordinates are clamped.
uint64_t number_of_texel(const TextureShape& shape, double x, double y);

/// Bytes from the start of the texture. Coordinates are clamped.
uint64_t offset_of_texel(const TextureShape& shape, double x, double y);

}  // namespace winnow::model
