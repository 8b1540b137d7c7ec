#include "models/walk/texels.hpp"

#include <algorithm>
#include <cmath>

namespace winnow::model {
namespace {

uint64_t index_of(double coordinate, int64_t length, bool normalized) {
  const double scaled = normalized ? coordinate * static_cast<double>(length) : coordinate;
  return std::isnan(scaled) ? 0 : static_cast<uint64_t>(std::clamp(scaled, 0.0, static_cast<double>(length - 1)));
}

}  // namespace

uint64_t number_of_texel(const TextureShape& shape, double x, double y) {
  return index_of(y, shape.height, shape.normalized) * shape.width + index_of(x, shape.width, shape.normalized);
}

// A CUDA array is made of tiles of 64 bytes by 8 rows. Within one, a sector holds 16 bytes of each of two rows, and a
// line 32 bytes of each of four.
uint64_t offset_of_texel(const TextureShape& shape, double x, double y) {
  const uint64_t across = index_of(x, shape.width, shape.normalized) * shape.texel_bytes;
  const uint64_t row = index_of(y, shape.height, shape.normalized), row_bytes = shape.width * shape.texel_bytes;
  if (!shape.tiled || shape.height == 1) return row * row_bytes + across;
  const uint64_t tile = row / 8 * ((row_bytes + 63) / 64) + across / 64;
  const uint64_t line = across % 64 / 32 * 2 + row % 8 / 4, sector = row % 4 / 2 * 2 + across % 32 / 16;
  return tile * 512 + line * 128 + sector * 32 + row % 2 * 16 + across % 16;
}

}  // namespace winnow::model
