// Concrete inputs of one launch: buffers, and the bytes of parameters and device variables.
#pragma once

#include <array>
#include <memory>

#include "core/element.hpp"
#include "core/expr.hpp"

namespace winnow {

/// `count` scalars of one type, side by side.
struct Field {
  size_t offset = 0;
  ScalarType type = ScalarType::u8;
  size_t count = 1;
  bool operator==(const Field&) const = default;
};

/// One element of a buffer. Bytes that no field covers are padding.
struct Layout {
  size_t size = 1;
  std::vector<Field> fields;
  bool operator==(const Layout&) const = default;
};

/// How a kernel reads a buffer through a texture object. The numbers are those of the CUDA runtime.
struct Texture {
  size_t width = 0, height = 0;  ///< In texels. One dimension has no height.
  bool linear = false;           ///< It is bound to the memory itself, not to an array.
  int channels = 1, channel_bits = 32;
  int channel_kind = 2;  ///< Signed, unsigned or floating.
  std::array<int, 2> address_modes = {1, 1};
  bool interpolated = false, normalized_coordinates = false, normalized_values = false;

  size_t row_bytes() const { return width * channels * channel_bits / 8; }
};

/// How a variant's contents of a buffer are held against the default's.
enum class Compared { by_element, as_total, as_multiset, not_at_all };

struct Buffer {
  std::string name;
  Layout layout;
  size_t count = 0;
  Fill fill;
  std::shared_ptr<const std::string> contents;  ///< From a file, in place of `fill`. They repeat if they are short.
  std::string variable;                         ///< If set, the buffer is this `__device__` variable.
  bool as_declared = false;                     ///< That variable keeps its initializer.
  Compared compared = Compared::by_element;
  std::optional<Texture> texture;
  Twist twist;
  bool grows = false;  ///< A fixed tunable sizes it, so a variant has as much of it as it needs.

  size_t bytes() const { return count * layout.size; }
};

/// Up to eight bytes of the buffer's initial contents, from `offset` on.
uint64_t read_initial(const Buffer& buffer, size_t offset, size_t size);

/// The field that holds the byte at `offset` of a buffer. Null for padding.
const Field* field_at(const Layout& layout, size_t offset);
/// With as many digits as tell it from any other value of its type.
std::string scalar_text(ScalarType type, Bits bits);

/// With neither part, results must have the same bits.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;

  bool is_given() const { return relative || absolute; }
};

struct Workload {
  Bindings scalars;
  std::vector<Buffer> buffers;
  std::map<std::string, size_t> buffer_of;        ///< By the name of each pointer or array that has one.
  std::map<std::string, size_t> displacement_of;  ///< Bytes from there to where each pointer points.
  Tolerance tolerance;
};

/// The contents of a parameter, or of a device variable that the kernel only reads.
struct Image {
  struct Pointer {
    size_t offset = 0;
    size_t buffer = 0;
    size_t displacement = 0;
  };
  std::string variable;  ///< Empty for a parameter.
  std::string bytes;
  std::vector<Pointer> pointers;  ///< Where the addresses of buffers go.
  std::vector<Field> data;        ///< The parts that may have any value, so that the witness makes them symbolic.
};

/// All that a launch needs beside the code and the buffers.
struct Invocation {
  std::array<int64_t, 3> grid = {1, 1, 1};
  std::array<int64_t, 3> block = {1, 1, 1};
  int64_t shared_bytes = 0;
  std::vector<Image> parameters;
  std::vector<Image> variables;
  std::array<int64_t, 3> cluster = {1, 1, 1};
  bool cooperative = false;
};

}  // namespace winnow
