#include "worker/buffers.hpp"

#include <fmt/format.h>

#include <cmath>

namespace winnow::worker {
namespace {

constexpr size_t kGuardBytes = size_t{1} << 20;
/// As a float of any size this is a NaN, so that reading a guard zone spoils the result too.
constexpr unsigned kGuardByte = 0xFF;
constexpr size_t kWord = 16;
constexpr unsigned kBlocks = 1024, kThreads = 256;

size_t words_of(size_t bytes) { return (bytes + kWord - 1) / kWord; }

Strided strided(const Buffer& buffer, const Field& field) {
  return {buffer.count * field.count, buffer.layout.size, field.offset, field.count, field.type};
}

std::string text_of(ScalarType type, Bits bits) {
  const int unused = 64 - 8 * size_of(type);
  if (is_real(type)) return fmt::format("{:.7g}", decode_real(type, bits));
  return is_signed(type) ? std::to_string(static_cast<int64_t>(bits << unused) >> unused) : std::to_string(bits);
}

}  // namespace

// All three copies have the same layout, guard zones included, so that they can be compared word by word.
Buffers::OnDevice::OnDevice(const Buffer& buffer)
    : described(buffer), working(buffer.bytes() + 2 * kGuardBytes), initial(buffer.bytes() + 2 * kGuardBytes) {}

template <class... Arguments>
void Buffers::launch(const char* kernel, Arguments... arguments) const {
  std::array<void*, sizeof...(Arguments)> pointers = {&arguments...};
  check(driver().cuLaunchKernel(function_of(support_, kernel), kBlocks, 1, 1, kThreads, 1, 1, 0, device_.stream(),
                                pointers.data(), nullptr));
}

template <class... Arguments>
Findings Buffers::find(const char* kernel, Arguments... arguments) const {
  Findings found;
  check(driver().cuMemcpyHtoDAsync(findings_.address(), &found, sizeof found, device_.stream()));
  launch(kernel, arguments..., findings_.address());
  check(driver().cuMemcpyDtoHAsync(&found, findings_.address(), sizeof found, device_.stream()));
  device_.finish();
  return found;
}

Buffers::Buffers(const Device& device, const Prepare& request)
    : device_(device),
      support_(load_module(request.support_cubin)),
      tolerance_(request.tolerance),
      findings_(sizeof(Findings)) {
  for (const Buffer& buffer : request.buffers) {
    OnDevice& added = buffers_.emplace_back(buffer);
    const CUdeviceptr data = added.initial.address() + kGuardBytes;
    check(driver().cuMemsetD8Async(added.initial.address(), kGuardByte, added.initial.size(), device.stream()));
    if (buffer.contents)
      check(driver().cuMemcpyHtoDAsync(data, buffer.contents->data(), buffer.bytes(), device.stream()));
    for (const Field& field : buffer.contents ? std::vector<Field>() : buffer.layout.fields)
      launch("fill", data, strided(buffer, field), buffer.fill);
    if (buffer.texture) added.texture.emplace(*buffer.texture, data, device.stream());
  }
  device.finish();
}

CUdeviceptr Buffers::address(size_t index) const { return buffers_.at(index).working.address() + kGuardBytes; }
CUdeviceptr Buffers::initial_address(size_t index) const { return buffers_.at(index).initial.address() + kGuardBytes; }

uint64_t Buffers::handle(const Image::Pointer& pointer) const {
  const std::optional<TextureObject>& texture = buffers_.at(pointer.buffer).texture;
  return texture ? texture->handle() : address(pointer.buffer) + pointer.displacement;
}

void Buffers::restore(bool only_outputs) const {
  for (size_t i = 0; const OnDevice& buffer : buffers_) {
    if (!only_outputs)
      check(driver().cuMemcpyDtoDAsync(buffer.working.address(), buffer.initial.address(), buffer.working.size(),
                                       device_.stream()));
    else if (buffer.reference)
      check(driver().cuMemcpyDtoDAsync(address(i), initial_address(i), buffer.described.bytes(), device_.stream()));
    ++i;
  }
}

void Buffers::flush_l2() {
  if (!ballast_) ballast_.emplace(2 * device_.l2_bytes());
  launch("evict", ballast_->address(), Bits{ballast_->size() / kWord}, findings_.address());
}

bool Buffers::keep_as_reference() {
  bool compares_something = false;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    OnDevice& buffer = buffers_[i];
    buffer.reference.reset();
    buffer.magnitudes.assign(buffer.described.layout.fields.size(), 0);
    if (find("differ", address(i), initial_address(i), Bits{words_of(buffer.described.bytes())}, 0U).count == 0)
      continue;
    compares_something = compares_something || buffer.described.compared;
    buffer.reference.emplace(buffer.working.size());
    check(driver().cuMemcpyDtoDAsync(buffer.reference->address(), buffer.working.address(), buffer.working.size(),
                                     device_.stream()));
    // The geometric mean, since a few huge values must not excuse errors in all the others.
    for (size_t f = 0; const Field& field : buffer.described.layout.fields) {
      const Findings found = is_real(field.type)
                                 ? find("magnitude", address(i), initial_address(i), strided(buffer.described, field))
                                 : Findings();
      buffer.magnitudes[f++] = found.count > 0 ? std::exp2(found.sum / static_cast<double>(found.count)) : 0;
    }
  }
  device_.finish();
  return compares_something;
}

std::optional<std::string> Buffers::damaged_guard_zone() const {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const OnDevice& buffer = buffers_[i];
    const size_t bytes = buffer.described.bytes(), padded = words_of(bytes) * kWord;
    std::string rest(padded - bytes, '\0');
    if (!rest.empty())
      check(driver().cuMemcpyDtoHAsync(rest.data(), address(i) + bytes, rest.size(), device_.stream()));
    const bool before =
        find("differ", buffer.working.address(), CUdeviceptr{0}, Bits{kGuardBytes / kWord}, kGuardByte).count > 0;
    const bool after = find("differ", address(i) + padded, CUdeviceptr{0},
                            Bits{(buffer.working.size() - kGuardBytes - padded) / kWord}, kGuardByte)
                           .count > 0;
    if (before || after || rest.find_first_not_of(static_cast<char>(kGuardByte)) != std::string::npos)
      return fmt::format("it writes {} '{}'", before ? "before the start of" : "past the end of",
                         buffer.described.name);
  }
  return std::nullopt;
}

std::string Buffers::describe_mismatch(const OnDevice& buffer, const Field& field, const Findings& found) const {
  Bits got = 0, wanted = 0;
  const CUdeviceptr expected = (buffer.reference ? *buffer.reference : buffer.initial).address();
  check(driver().cuMemcpyDtoHAsync(&got, buffer.working.address() + kGuardBytes + found.first, size_of(field.type),
                                   device_.stream()));
  check(
      driver().cuMemcpyDtoHAsync(&wanted, expected + kGuardBytes + found.first, size_of(field.type), device_.stream()));
  device_.finish();
  return fmt::format("{}[{}] is {} instead of {} ({} value(s) differ)", buffer.described.name,
                     found.first / buffer.described.layout.size, text_of(field.type, got), text_of(field.type, wanted),
                     found.count);
}

std::optional<std::string> Buffers::mismatch() const {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const OnDevice& buffer = buffers_[i];
    const CUdeviceptr expected = (buffer.reference ? *buffer.reference : buffer.initial).address() + kGuardBytes;
    if (!buffer.described.compared ||
        find("differ", address(i), expected, Bits{words_of(buffer.described.bytes())}, 0U).count == 0)
      continue;
    for (size_t f = 0; f < buffer.magnitudes.size(); ++f) {
      const Field& field = buffer.described.layout.fields[f];
      const double relative = tolerance_.relative.value_or(default_tolerance(field.type));
      const double absolute =
          tolerance_.absolute.value_or(std::min(relative, default_tolerance(field.type)) * buffer.magnitudes[f]);
      const Findings found =
          find("compare", address(i), expected, strided(buffer.described, field), relative, absolute);
      if (found.count > 0) return describe_mismatch(buffer, field, found);
    }
  }
  return std::nullopt;
}

}  // namespace winnow::worker
