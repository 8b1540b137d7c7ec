// The arithmetic units of an SM.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace winnow::model {

/// `multiply` is the half of the FP32 unit that also multiplies integers; `special` has transcendentals and
/// conversions.
enum class Pipe : uint8_t { fp32, multiply, integer, fp64, fp16, special, tensor, none };
inline constexpr size_t kPipes = static_cast<size_t>(Pipe::none);
inline constexpr std::array<std::string_view, kPipes> kPipeNames = {"fp32", "multiply", "integer", "fp64",
                                                                    "fp16", "special",  "tensor"};

template <class T>
struct ByPipe : std::array<T, kPipes> {
  using std::array<T, kPipes>::operator[];
  T& operator[](Pipe pipe) { return (*this)[static_cast<size_t>(pipe)]; }
  const T& operator[](Pipe pipe) const { return (*this)[static_cast<size_t>(pipe)]; }
};

}  // namespace winnow::model
