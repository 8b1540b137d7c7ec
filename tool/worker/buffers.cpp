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

}  // namespace

using verify::Findings;

verify::Strided strided(const Buffer& buffer, const Field& field) {
  return {buffer.count * field.count, buffer.layout.size, field.offset, field.count, field.type};
}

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
    : device_(device), support_(load_module(request.support_cubin)), findings_(sizeof(Findings)) {
  for (const Buffer& buffer : request.buffers) {
    OnDevice& added = buffers_.emplace_back(buffer);
    const CUdeviceptr data = added.initial.address() + kGuardBytes;
    check(driver().cuMemsetD8Async(added.initial.address(), kGuardByte, added.initial.size(), device.stream()));
    const bool keeps = buffer.contents != nullptr;
    if (keeps) upload(buffer, data);
    for (const Field& field : buffer.layout.fields)
      if (!keeps || buffer.twist.kind != Twist::Kind::none)
        launch("fill", data, strided(buffer, field), buffer.fill, buffer.twist, keeps);
    if (buffer.texture) added.texture.emplace(*buffer.texture, data, device.stream());
  }
  device.finish();
}

void Buffers::upload(const Buffer& buffer, CUdeviceptr data) const {
  size_t done = std::min(buffer.contents->size(), buffer.bytes());
  check(driver().cuMemcpyHtoDAsync(data, buffer.contents->data(), done, device_.stream()));
  for (; done > 0 && done < buffer.bytes(); done *= 2)
    check(driver().cuMemcpyDtoDAsync(data + done, data, std::min(done, buffer.bytes() - done), device_.stream()));
}

CUdeviceptr Buffers::reference_address(size_t index) const {
  const OnDevice& buffer = buffers_.at(index);
  return (buffer.reference ? *buffer.reference : buffer.initial).address() + kGuardBytes;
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

void Buffers::keep_as_reference() {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    OnDevice& buffer = buffers_[i];
    buffer.reference.reset();
    if (differing_words(i, initial_address(i)).count == 0) continue;
    buffer.reference.emplace(buffer.working.size());
    check(driver().cuMemcpyDtoDAsync(buffer.reference->address(), buffer.working.address(), buffer.working.size(),
                                     device_.stream()));
  }
  device_.finish();
}

Findings Buffers::differing_words(size_t index, CUdeviceptr other) const {
  return find("differ", address(index), other, Bits{words_of(described(index).bytes())}, 0U);
}

Findings Buffers::inspect(const verify::Inspection& how) const { return find("inspect", how); }

Bits Buffers::read(CUdeviceptr address, int size) const {
  Bits bits = 0;
  check(driver().cuMemcpyDtoHAsync(&bits, address, size, device_.stream()));
  device_.finish();
  return bits;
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

}  // namespace winnow::worker
