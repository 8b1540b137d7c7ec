// How many blocks fit on an SM: the same answer as NVIDIA's cuda_occupancy.h.
#pragma once

#include "models/gpu.hpp"

namespace winnow::model {

struct Occupancy {
  int blocks = 0;  ///< 0 if the kernel cannot be launched.
  double fraction = 0;
  std::string_view limited_by;
  int64_t shared_bytes_per_block = 0;  ///< As allocated.
};

Occupancy occupancy_of(const Gpu& gpu, int64_t threads, int registers, int64_t shared_bytes);

}  // namespace winnow::model
