// A workload's buffers on the GPU, each with its initial contents, the reference's outputs, and guard zones.
#pragma once

#include <deque>
#include <optional>

#include "worker/comparison.hpp"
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
  /// What a kernel is given for it: an address, or a texture object.
  uint64_t handle(const Image::Pointer& pointer) const;

  /// Enqueues a return to the initial contents: of all buffers, or of those that the reference writes.
  void restore(bool only_outputs) const;
  void flush_l2();

  /// Keeps the present contents as what other launches must produce. False if nothing that is compared has changed.
  bool keep_as_reference();
  /// These say what is wrong, if anything is.
  std::optional<std::string> damaged_guard_zone() const;
  std::optional<std::string> mismatch() const;

 private:
  struct OnDevice {
    explicit OnDevice(const Buffer& buffer);
    Buffer described;
    IsolatedMemory working, initial;
    std::optional<IsolatedMemory> reference;  ///< Only where the reference changes it.
    std::vector<double> magnitudes;           ///< Of each field of the reference.
    std::optional<TextureObject> texture;
  };

  template <class... Arguments>
  void launch(const char* kernel, Arguments... arguments) const;
  template <class... Arguments>
  Findings find(const char* kernel, Arguments... arguments) const;
  std::string describe_mismatch(const OnDevice& buffer, const Field& field, const Findings& found) const;

  const Device& device_;
  Module support_;
  Tolerance tolerance_;
  IsolatedMemory findings_;
  std::deque<OnDevice> buffers_;
  std::optional<IsolatedMemory> ballast_;
};

}  // namespace winnow::worker
