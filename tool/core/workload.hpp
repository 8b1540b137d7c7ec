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

struct Buffer {
  std::string name;
  Layout layout;
  size_t count = 0;
  Fill fill;
  std::shared_ptr<const std::string> contents;  ///< From a file, in place of `fill`.
  std::string variable;                         ///< If set, the buffer is this `__device__` variable.
  bool as_declared = false;                     ///< That variable keeps its initializer.
  bool compared = true;

  size_t bytes() const { return count * layout.size; }
};

/// Up to eight bytes of the buffer's initial contents, from `offset` on.
uint64_t read_initial(const Buffer& buffer, size_t offset, size_t size);

struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
};

struct Workload {
  Bindings scalars;
  std::vector<Buffer> buffers;
  std::map<std::string, size_t> buffer_of;  ///< By the name of each pointer or array that has one.
  Tolerance tolerance;
};

/// The contents of a parameter, or of a device variable that the kernel only reads.
struct Image {
  struct Pointer {
    size_t offset = 0;
    size_t buffer = 0;
  };
  std::string variable;  ///< Empty for a parameter.
  std::string bytes;
  std::vector<Pointer> pointers;  ///< Where the addresses of buffers go.
};

/// All that a launch needs beside the code and the buffers.
struct Invocation {
  std::array<int64_t, 3> grid = {1, 1, 1};
  std::array<int64_t, 3> block = {1, 1, 1};
  int64_t shared_bytes = 0;
  std::vector<Image> parameters;
  std::vector<Image> variables;
};

}  // namespace winnow
