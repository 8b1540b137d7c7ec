#include "core/workload.hpp"

#include <cstring>

namespace winnow {

uint64_t read_initial(const Buffer& buffer, size_t offset, size_t size) {
  uint64_t result = 0;
  if (offset + size > buffer.bytes()) return result;
  if (buffer.contents) {
    std::memcpy(&result, buffer.contents->data() + offset, size);
    return result;
  }
  for (size_t done = 0; done < size;) {
    const size_t at = offset + done, element = at / buffer.layout.size, within = at % buffer.layout.size;
    size_t taken = 1;
    for (const Field& field : buffer.layout.fields) {
      const size_t width = size_of(field.type);
      if (within < field.offset || within >= field.offset + field.count * width) continue;
      const size_t skipped = (within - field.offset) & (width - 1);
      const Bits bits = filled_bits(buffer.fill, field.type, element, at - skipped) >> (8 * skipped);
      taken = std::min(width - skipped, size - done);
      std::memcpy(reinterpret_cast<char*>(&result) + done, &bits, taken);
      break;
    }
    done += taken;
  }
  return result;
}

}  // namespace winnow
