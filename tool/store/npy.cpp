#include "store/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace winnow {
namespace {

std::string descriptor_of(ScalarType type) {
  const char kind = type == ScalarType::boolean ? 'b'
                    : type == ScalarType::bf16  ? 'u'
                    : is_real(type)             ? 'f'
                    : is_signed(type)           ? 'i'
                                                : 'u';
  return fmt::format("{}{}", kind, size_of(type));
}

/// The text between `open` and `close` that follows a key of the header's dictionary.
std::string_view value_of(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  const size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  return begin == std::string_view::npos ? "" : header.substr(begin + 1, header.find(close, begin + 1) - begin - 1);
}

}  // namespace

std::string npy_data(std::string_view file, const Layout& layout, const std::string& name, const Location& where) {
  const auto refuse = [&](const std::string& problem, std::string way_out) {
    fail_input(where, fmt::format("{} {}", name, problem), std::move(way_out));
  };
  constexpr size_t kMagic = 8;
  if (!file.starts_with("\x93NUMPY") || file.size() < kMagic + 4)
    refuse("is not a .npy file", "write it with numpy.save");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  size_t length = 0;
  std::memcpy(&length, file.data() + kMagic, length_bytes);
  const std::string_view header = file.substr(kMagic + length_bytes, length);
  const std::string_view data = file.substr(kMagic + length_bytes + header.size());

  const std::string_view descriptor = value_of(header, "'descr'", '\'', '\'');
  const ScalarType type = layout.fields.front().type;
  const bool plain = layout.fields.size() == 1;
  if (plain &&
      (descriptor.starts_with('>') || descriptor.substr(std::min<size_t>(1, descriptor.size())) != descriptor_of(type)))
    refuse(fmt::format("holds '{}', but the kernel reads '<{}'", descriptor, descriptor_of(type)),
           fmt::format("convert it with astype('<{}')", descriptor_of(type)));
  if (value_of(header, "'fortran_order'", ':', ',').find("True") != std::string_view::npos)
    refuse("is in Fortran order", "convert it with numpy.ascontiguousarray");
  double expected = size_of(type);
  for (std::string_view shape = value_of(header, "'shape'", '(', ')'); !shape.empty();
       shape.remove_prefix(std::min(shape.find(','), shape.size() - 1) + 1)) {
    const std::string_view side = shape.substr(std::min(shape.find_first_not_of(' '), shape.size()));
    size_t count = 1;
    std::from_chars(side.data(), side.data() + side.size(), count);
    expected *= static_cast<double>(count);
  }
  if (data.empty() || (plain && expected != static_cast<double>(data.size())) || data.size() % layout.size != 0)
    refuse(fmt::format("has {} bytes of data, which is not its shape in whole elements of {} bytes", data.size(),
                       layout.size),
           "write it again");
  return std::string(data);
}

}  // namespace winnow
