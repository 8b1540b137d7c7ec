// A workload's buffers on the GPU, each with its initial contents, the reference's outputs, and guard zones.
#pragma once

#include <deque>
#include <optional>

#include "verify/comparison.hpp"
#include "worker/device.hpp"
#include "worker/texture.hpp"

namespace winnow::worker {

class Buffers {
 public:
  Buffers(const Device& device, const Prepare& request);

  size_t size() const { return buffers_.size(); }
  const Buffer& described(size_t index) const { return buffers_[index].described; }
  CUdeviceptr address(size_t index) const;
  CUdeviceptr initial_address(size_t index) const;
  /// Of what the default leaves in the buffer.
  CUdeviceptr reference_address(size_t index) const;
  /// What a kernel is given for it: an address, or a texture object.
  uint64_t handle(const Image::Pointer& pointer) const;

  /// Enqueues a return to the initial contents: of all buffers, or of those that the reference writes.
  void restore(bool only_outputs) const;
  void flush_l2();
  /// Keeps the present contents as what other launches must produce.
  void keep_as_reference();
  /// The 16-byte words in which a buffer differs from the one at `other`.
  verify::Findings differing_words(size_t index, CUdeviceptr other) const;
  verify::Findings inspect(const verify::Inspection& how) const;
  Bits read(CUdeviceptr address, int size) const;
  /// Says which buffer's is damaged, if any.
  std::optional<std::string> damaged_guard_zone() const;

 private:
  struct OnDevice {
    explicit OnDevice(const Buffer& buffer);
    Buffer described;
    IsolatedMemory working, initial;
    std::optional<IsolatedMemory> reference;  ///< Only where the reference changes it.
    std::optional<TextureObject> texture;
  };
  template <class... Arguments>
  void launch(const char* kernel, Arguments... arguments) const;
  template <class... Arguments>
  verify::Findings find(const char* kernel, Arguments... arguments) const;
  void upload(const Buffer& buffer, CUdeviceptr data) const;

  const Device& device_;
  Module support_;
  IsolatedMemory findings_;
  std::deque<OnDevice> buffers_;
  std::optional<IsolatedMemory> ballast_;
};

verify::Strided strided(const Buffer& buffer, const Field& field);

}  // namespace winnow::worker
