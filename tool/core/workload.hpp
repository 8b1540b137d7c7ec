// Concrete inputs of one launch: buffers, and the bytes of parameters and device variables.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "core/contents.hpp"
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

/// The layout of data of unknown type, in which each element is one byte.
inline Layout byte_layout() { return {.size = 1, .fields = {Field{.type = ScalarType::u8}}}; }

/// How a kernel reads a buffer through a texture object. The numbers are those of the CUDA runtime.
struct Texture {
  size_t width = 0, height = 0;  ///< In texels. A texture of one dimension has height 0.
  bool linear = false;           ///< It is bound to the memory itself, not to an array.
  int channels = 1, channel_bits = 32;
  int channel_kind = 2;  ///< 0 is signed, 1 is unsigned, and 2 is floating.
  std::array<int, 2> address_modes = {1, 1};
  bool interpolated = false, normalized_coordinates = false, normalized_values = false;

  size_t row_bytes() const { return width * channels * channel_bits / 8; }
};

/// How a buffer's contents after a variant are compared with those after the default.
enum class Compared { by_element, as_total, as_multiset, not_at_all };

/// A pointer within captured data: the eight bytes at `offset` hold `address`, which lies in a placed buffer.
struct Link {
  size_t offset = 0;
  uint64_t address = 0;
};

/// Describes a buffer and its initial contents. Only contents from a file are stored; `read_initial` computes the rest.
struct Buffer {
  std::string name;
  Layout layout;
  size_t count = 0;
  Fill fill;
  Contents contents;         ///< From a file, in place of `fill`. They repeat if they are short.
  std::string variable;      ///< If set, the buffer is this `__device__` variable.
  bool as_declared = false;  ///< That variable keeps its initializer.
  Compared compared = Compared::by_element;
  std::optional<Texture> texture;
  Twist twist;
  bool grows = false;  ///< A fixed tunable sizes it, so a variant has as much of it as it needs.
  /// Where the captured program had it. If this is set, the buffer is *placed*: it has that size, and keeps its
  /// distance from the other placed ones.
  uint64_t address = 0;
  /// The pointers in it, by rising offset. They override the contents at their offsets, even under a twist.
  std::vector<Link> links;
  bool is_linked_to = false;  ///< The kernel may get it through a link, which no guard can read.

  size_t bytes() const { return count * layout.size; }
};

/// Returns `size` bytes, at most eight, of the buffer's initial contents from `offset` on. A read past the end gives 0.
uint64_t read_initial(const Buffer& buffer, size_t offset, size_t size);

/// Whether any of the `size` bytes from `offset` on belongs to a link.
bool touches_link(const Buffer& buffer, size_t offset, size_t size);

/// The field that holds the byte at `offset` of a buffer. Null for padding.
const Field* field_at(const Layout& layout, size_t offset);

/// Whether all its fields are of floating types.
bool holds_reals(const Layout& layout);
/// Formats a scalar with enough digits to tell it from any other value of its type.
std::string scalar_text(ScalarType type, Bits bits);

/// How far a variant's results may be from the default's. If neither part is set, they must have the same bits.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;

  bool is_given() const { return relative || absolute; }
};

/// The scalars and buffers that a kernel is tuned for. They are the same for all configurations.
struct Workload {
  Bindings scalars;
  std::vector<Buffer> buffers;
  /// For each pointer or array that has a buffer, by name: the index of that in `buffers`.
  std::map<std::string, size_t> buffer_of;
  /// For each pointer, by name: the bytes from the start of its buffer to where it points.
  std::map<std::string, size_t> displacement_of;
  Tolerance tolerance;
};

/// The contents of a parameter, or of a device variable that the kernel only reads.
struct Image {
  /// At byte `offset` of the image goes the address of buffer number `buffer`, plus `displacement` bytes.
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

/// How many zeros follow a parameter's bytes, because nvcc makes a `__host__ __device__` lambda larger than Clang says.
inline constexpr size_t kParameterPadding = 32;

/// Whether the data holds pointers, so that its buffers are placed.
bool is_placed(const Workload& workload);
/// Finds the one of `buffers` that a link points into, or to the end of, and how far from its start.
Image::Pointer target_of(const Link& link, std::span<const Buffer> buffers);
/// Returns `buffer` with the address in each link replaced by the one that `address_of` gives for the link's target.
Buffer relocated(Buffer buffer, std::span<const Buffer> buffers,
                 const std::function<uint64_t(const Image::Pointer&)>& address_of);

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
