#include "core/workload.hpp"

#include <fmt/format.h>

#include <cstring>

namespace winnow {

uint64_t read_initial(const Buffer& buffer, size_t offset, size_t size) {
  uint64_t result = 0;
  if (offset + size > buffer.bytes()) return result;
  const auto stored = [&](size_t at, size_t length) {
    uint64_t bits = 0;
    for (size_t i = 0; i < length; ++i)
      bits |= uint64_t{static_cast<unsigned char>((*buffer.contents)[(at + i) % buffer.contents->size()])} << (8 * i);
    return bits;
  };
  if (buffer.contents) result = stored(offset, size);
  if (buffer.contents && buffer.twist.kind == Twist::Kind::none) return result;
  for (size_t done = 0; done < size;) {
    const size_t at = offset + done, element = at / buffer.layout.size, within = at % buffer.layout.size;
    size_t taken = 1;
    for (const Field& field : buffer.layout.fields) {
      const size_t width = size_of(field.type);
      if (within < field.offset || within >= field.offset + field.count * width) continue;
      const size_t skipped = (within - field.offset) & (width - 1);
      const size_t start = at - skipped;
      const Bits plain = buffer.contents ? stored(start, width) : filled_bits(buffer.fill, field.type, element, start);
      const Bits bits = twisted_bits(buffer.twist, field.type, element, start, plain) >> (8 * skipped);
      taken = std::min(width - skipped, size - done);
      std::memcpy(reinterpret_cast<char*>(&result) + done, &bits, taken);
      break;
    }
    done += taken;
  }
  return result;
}

const Field* field_at(const Layout& layout, size_t offset) {
  const size_t within = offset % layout.size;
  for (const Field& field : layout.fields)
    if (within >= field.offset && within < field.offset + field.count * size_of(field.type)) return &field;
  return nullptr;
}

std::string scalar_text(ScalarType type, Bits bits) {
  if (type == ScalarType::f64) return fmt::format("{}", decode_real(type, bits));
  if (is_real(type)) return fmt::format("{}", static_cast<float>(decode_real(type, bits)));
  const int unused = 64 - 8 * size_of(type);
  return is_signed(type) ? std::to_string(static_cast<int64_t>(bits << unused) >> unused) : std::to_string(bits);
}

}  // namespace winnow
