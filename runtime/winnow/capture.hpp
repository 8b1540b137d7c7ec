// Writes a launch's inputs down while the program runs under `winnow capture`. Only sources whose pragmas ask for a
// capture include this.
//
// Each launch gets a folder of its own in WINNOW_CAPTURE: its data, and last `launch.json`, which names that data.
#ifndef WINNOW_CAPTURE_HPP
#define WINNOW_CAPTURE_HPP

#include <sys/stat.h>

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "dispatch.hpp"

namespace winnow {
namespace runtime {

inline const char* capture_folder() {
  static const char* const folder = std::getenv("WINNOW_CAPTURE");
  return folder;
}

class Recorder {
 public:
  /// It wants the first launch of each size, to a factor of two, until it has a few.
  Recorder(const char* key, const char* destination, const Launch& launch, std::atomic<int>& recorded)
      : stream_(launch.cuda_stream) {
    constexpr int kMostSizes = 4;
    cudaStreamCaptureStatus graph = cudaStreamCaptureStatusNone;
    if (recorded >= kMostSizes || cudaStreamIsCapturing(stream_, &graph) != cudaSuccess ||
        graph != cudaStreamCaptureStatusNone)
      return;
    const double blocks = 1.0 * launch.grid_dim.x * launch.grid_dim.y * launch.grid_dim.z;
    folder_ = std::string(capture_folder()) + "/" + key + "." + std::to_string(std::ilogb(1 + blocks));
    wanted_ = mkdir(folder_.c_str(), 0700) == 0;
    if (!wanted_) return;
    ++recorded;
    std::ofstream(folder_ + "/destination") << destination;
    scalars_.imbue(std::locale::classic());
    scalars_.precision(17);
    check(cudaStreamSynchronize(stream_), "the work before it");
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  ~Recorder() {
    if (!wanted_) return;
    if (!problem_.empty()) std::ofstream(folder_ + "/problem") << problem_;
    if (problem_.empty())
      std::ofstream(folder_ + "/launch.json")
          << "{\"version\": 1, \"scalars\": {" << scalars_.str() << "}, \"data\": {" << data_ << "}}\n";
  }

  bool is_wanted() const { return wanted_; }

  /// These choose the argument or variable that the offsets below are in.
  template <class Argument>
  void take(const Argument& argument) {
    holder_.assign(reinterpret_cast<const char*>(&argument), sizeof(Argument));
  }
  template <class Variable>
  void take_variable(const Variable& variable) {
    holder_.assign(sizeof(Variable), 0);
    void* address = nullptr;
    check(cudaGetSymbolAddress(&address, const_cast<const void*>(static_cast<const volatile void*>(&variable))),
          "a device variable");
    fetch(holder_, address, "a device variable");
  }

  template <class Member>
  Member at(size_t offset) const {
    return member_at<Member>(holder_[0], offset);
  }

  void number(const char* name, long long value) { begin_scalar(name) << value; }
  void number(const char* name, double value) {
    if (std::isnan(value)) problem_ = std::string("'") + name + "' is not a number";
    begin_scalar(name) << std::scientific << (std::isinf(value) ? std::copysign(1e308, value) : value);
  }

  void array(const char* name, size_t offset, size_t bytes) {
    add_data(name, save(holder_.substr(offset, bytes), nullptr), 0);
  }

  void pointer(const char* name, size_t offset) {
    const auto address = at<std::uintptr_t>(offset);
    if (address == 0) return number(name, 0LL);
    // The runtime does not say where an allocation starts and ends, and the driver is not linked.
    using Range = int (*)(const char**, size_t*, unsigned long long);
    void* function = nullptr;
    const char* base = nullptr;
    size_t size = 0;
    check(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &function, 12000, cudaEnableDefault, nullptr), name);
    if (function == nullptr || reinterpret_cast<Range>(function)(&base, &size, address) != 0) {
      problem_ = std::string("'") + name + "' does not point into memory that CUDA has allocated";
      return;
    }
    size_t file = 0;
    while (file < saved_.size() && saved_[file] != base) ++file;
    if (file == saved_.size()) {
      std::string bytes(size, 0);
      fetch(bytes, base, name);
      save(bytes, base);
    }
    add_data(name, file, address - reinterpret_cast<std::uintptr_t>(base));
  }

  void texture(const char* name, size_t offset) {
    cudaResourceDesc resource{};
    cudaTextureDesc how{};
    check(cudaGetTextureObjectResourceDesc(&resource, at<cudaTextureObject_t>(offset)), name);
    check(cudaGetTextureObjectTextureDesc(&how, at<cudaTextureObject_t>(offset)), name);
    const bool linear = resource.resType == cudaResourceTypeLinear,
               pitched = resource.resType == cudaResourceTypePitch2D;
    cudaChannelFormatDesc format = linear ? resource.res.linear.desc : resource.res.pitch2D.desc;
    cudaExtent extent = {resource.res.pitch2D.width, resource.res.pitch2D.height, 0};
    if (resource.resType == cudaResourceTypeArray)
      check(cudaArrayGetInfo(&format, &extent, nullptr, resource.res.array.array), name);
    if (resource.resType == cudaResourceTypeMipmappedArray || extent.depth > 0 || format.f > cudaChannelFormatKindFloat)
      problem_ = std::string("'") + name + "' is not a plain texture of one or two dimensions";
    if (!problem_.empty()) return;
    const int bits = format.x + format.y + format.z + format.w;
    const size_t texel = static_cast<size_t>(bits) / 8;
    if (linear) extent = {resource.res.linear.sizeInBytes / texel, 0, 0};
    const size_t row = extent.width * texel, rows = extent.height > 0 ? extent.height : 1;
    std::string bytes(row * rows, 0);
    if (linear) fetch(bytes, resource.res.linear.devPtr, name);
    if (pitched)
      check(cudaMemcpy2D(&bytes[0], row, resource.res.pitch2D.devPtr, resource.res.pitch2D.pitchInBytes, row, rows,
                         cudaMemcpyDefault),
            name);
    if (!linear && !pitched)
      check(cudaMemcpy2DFromArray(&bytes[0], row, resource.res.array.array, 0, 0, row, rows, cudaMemcpyDefault), name);
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << std::boolalpha << ", \"texture\": {\"width\": " << extent.width << ", \"height\": " << extent.height
         << ", \"linear\": " << linear << ", \"channels\": " << bits / format.x << ", \"channel_bits\": " << format.x
         << ", \"channel_kind\": " << format.f << ", \"address_modes\": [" << how.addressMode[0] << ", "
         << how.addressMode[1] << "], \"interpolated\": " << (how.filterMode == cudaFilterModeLinear)
         << ", \"normalized_coordinates\": " << (how.normalizedCoords != 0)
         << ", \"normalized_values\": " << (how.readMode == cudaReadModeNormalizedFloat) << "}";
    add_data(name, save(bytes, nullptr), 0, text.str());
  }

 private:
  /// A failure is the capture's, and the program must not see it.
  void check(cudaError_t result, const char* what) {
    if (result == cudaSuccess) return;
    cudaGetLastError();
    problem_ = std::string(what) + ": " + cudaGetErrorString(result);
  }

  void fetch(std::string& bytes, const void* address, const char* what) {
    check(cudaMemcpyAsync(&bytes[0], address, bytes.size(), cudaMemcpyDefault, stream_), what);
    check(cudaStreamSynchronize(stream_), what);
  }

  size_t save(const std::string& bytes, const char* base) {
    std::ofstream file(folder_ + "/" + std::to_string(saved_.size()), std::ios::binary);
    if (!(file << bytes << std::flush)) problem_ = "cannot write to " + folder_;
    saved_.push_back(base);
    return saved_.size() - 1;
  }

  std::ostream& begin_scalar(const char* name) {
    return scalars_ << (scalars_.tellp() > 0 ? ", \"" : "\"") << name << "\": ";
  }

  void add_data(const char* name, size_t file, size_t offset, const std::string& more = "") {
    data_ += std::string(data_.empty() ? "\"" : ", \"") + name + "\": {\"allocation\": " + std::to_string(file) +
             ", \"offset\": " + std::to_string(offset) + more + "}";
  }

  cudaStream_t stream_;
  bool wanted_ = false;
  std::string folder_, problem_, holder_, data_;
  std::ostringstream scalars_;
  std::vector<const char*> saved_;  ///< For each file, the allocation that it holds, if it holds one.
};

}  // namespace runtime
}  // namespace winnow

#endif
