#include "core/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace winnow {
namespace {

/// The first link that ends after `offset`.
auto first_link_from(const Buffer& buffer, size_t offset) {
  return std::ranges::upper_bound(buffer.links, offset, {},
                                  [](const Link& link) { return link.offset + sizeof link.address; });
}

/// Reads up to eight bytes of `contents`, which repeat past their end.
uint64_t read_stored(std::string_view contents, size_t offset, size_t size) {
  uint64_t bits = 0;
  for (size_t i = 0; i < size; ++i) {
    const auto byte = static_cast<unsigned char>(contents[(offset + i) % contents.size()]);
    bits |= uint64_t{byte} << (8 * i);
  }
  return bits;
}

/// The scalar that starts at byte `offset`, from the buffer's contents or its fill, and with its twist applied.
Bits initial_scalar(const Buffer& buffer, ScalarType type, size_t offset) {
  const size_t element = offset / buffer.layout.size;
  const Bits plain = buffer.contents ? read_stored(*buffer.contents, offset, size_of(type))
                                     : filled_bits(buffer.fill, type, element, offset);
  return twisted_bits(buffer.twist, type, element, offset, plain);
}

uint64_t read_without_links(const Buffer& buffer, size_t offset, size_t size) {
  uint64_t result = buffer.contents ? read_stored(*buffer.contents, offset, size) : 0;
  if (buffer.contents && buffer.twist.kind == Twist::Kind::none) return result;
  // The read may span several scalars, and may start or end inside one. Padding keeps what `result` has.
  for (size_t done = 0; done < size;) {
    const size_t at = offset + done;
    const Field* field = field_at(buffer.layout, at);
    if (!field) {
      ++done;
      continue;
    }
    const size_t width = size_of(field->type);
    const size_t skipped = (at % buffer.layout.size - field->offset) & (width - 1);
    const Bits bits = initial_scalar(buffer, field->type, at - skipped) >> (8 * skipped);
    const size_t taken = std::min(width - skipped, size - done);
    std::memcpy(reinterpret_cast<char*>(&result) + done, &bits, taken);
    done += taken;
  }
  return result;
}

}  // namespace

uint64_t read_initial(const Buffer& buffer, size_t offset, size_t size) {
  if (offset + size > buffer.bytes()) return 0;
  uint64_t result = read_without_links(buffer, offset, size);
  for (auto link = first_link_from(buffer, offset); link != buffer.links.end() && link->offset < offset + size;
       ++link) {
    const size_t from = std::max(offset, link->offset), to = std::min(offset + size, link->offset + sizeof(uint64_t));
    std::memcpy(reinterpret_cast<char*>(&result) + (from - offset),
                reinterpret_cast<const char*>(&link->address) + (from - link->offset), to - from);
  }
  return result;
}

bool touches_link(const Buffer& buffer, size_t offset, size_t size) {
  const auto link = first_link_from(buffer, offset);
  return link != buffer.links.end() && link->offset < offset + size;
}

bool is_placed(const Workload& workload) {
  return std::ranges::any_of(workload.buffers, [](const Buffer& buffer) { return buffer.address != 0; });
}

Image::Pointer target_of(const Link& link, std::span<const Buffer> buffers) {
  Image::Pointer nearest{link.offset, 0, link.address};
  for (size_t i = 0; i < buffers.size(); ++i) {
    const uint64_t start = buffers[i].address;
    if (start != 0 && start <= link.address && link.address - start < nearest.displacement)
      nearest = {link.offset, i, link.address - start};
  }
  return nearest;
}

Buffer relocated(Buffer buffer, std::span<const Buffer> buffers,
                 const std::function<uint64_t(const Image::Pointer&)>& address_of) {
  for (Link& link : buffer.links) link.address = address_of(target_of(link, buffers));
  return buffer;
}

bool holds_reals(const Layout& layout) {
  return std::ranges::all_of(layout.fields, [](const Field& field) { return is_real(field.type); });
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
