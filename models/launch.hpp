// What the model is told about one launch.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace winnow::model {

struct TextureShape {
  int64_t width = 1, height = 1;  ///< In texels.
  int texel_bytes = 4;
  bool tiled = false;       ///< It is bound to a CUDA array, and not to linear memory.
  bool normalized = false;  ///< Its coordinates run from 0 to 1.
  /// The bits that a fetch gives for one channel of a texel. Texels are numbered row by row. Empty if they are unknown.
  std::function<uint32_t(uint64_t texel, size_t channel)> fetch;
};

/// A buffer, or the value of a device variable.
struct Region {
  std::string name;
  uint64_t size = 0;
  /// Reads up to eight bytes of what the region holds when the kernel starts. Empty if its contents are unknown.
  std::function<uint64_t(uint64_t offset, size_t size)> read;
  std::optional<TextureShape> texture;
};

inline constexpr int kRegionShift = 40;
/// The made-up address at which a region starts. Regions lie far apart, with room on both sides, so that even an
/// address that is out of bounds shows which region was meant.
inline uint64_t region_address(size_t region) { return (uint64_t{2} * region + 3) << (kRegionShift - 1); }

struct Launch {
  std::array<int64_t, 3> grid = {1, 1, 1};
  std::array<int64_t, 3> block = {1, 1, 1};
  std::vector<Region> regions;
  std::vector<std::string> parameters;      ///< Their bytes, with pointers from `region_address`.
  std::map<std::string, size_t> variables;  ///< The region of each device variable, by its name in the PTX.

  int registers = 0;
  int64_t static_shared_bytes = 0;
  int64_t dynamic_shared_bytes = 0;
  int local_bytes = 0;

  int64_t threads() const { return block[0] * block[1] * block[2]; }
  int warps() const { return static_cast<int>((threads() + 31) / 32); }
  double blocks() const { return static_cast<double>(grid[0]) * static_cast<double>(grid[1] * grid[2]); }
};

}  // namespace winnow::model
