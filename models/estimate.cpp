#include "models/estimate.hpp"

#include <cmath>

#include "models/sass/timeline.hpp"
#include "models/walk/census.hpp"

namespace winnow::model {
namespace {

/// The walk knows the distance between two uses of a line only to within this factor. Where it has had to guess, the
/// time is taken to be as uncertain.
constexpr double kDoubt = 2;

/// The same GPU with better caches and more overlap, or for a factor under 1 with worse and less.
Gpu favoured(Gpu gpu, double factor) {
  gpu.l2_bytes *= factor;
  gpu.joined_store_lines *= factor;
  gpu.constant_miss_cycles /= factor;
  gpu.overlap = std::max(1.0, gpu.overlap * factor);
  return gpu;
}

}  // namespace

Estimate estimate(const Program& program, const Launch& launch, const Gpu& gpu) {
  const int64_t shared_bytes = launch.static_shared_bytes + launch.dynamic_shared_bytes;
  Estimate result{.occupancy = occupancy_of(gpu, launch.threads(), launch.registers, shared_bytes)};
  if (result.occupancy.blocks == 0) return result;
  result.counts = take_census(program, launch);
  const auto price_on = [&](const Gpu& some) {
    const WarpTimer timer = [&](const Traffic& traffic) {
      return time_warp(program, result.counts, traffic, some, launch.warps());
    };
    return price_of(timer, result.counts, launch, some, result.occupancy);
  };
  result.price = price_on(gpu);
  // Each end of the range lies two standard deviations away.
  const double slow_ms = price_on(favoured(gpu, 1 / kDoubt)).time_ms;
  const double fast_ms = price_on(favoured(gpu, kDoubt)).time_ms;
  const double from_hardware = std::abs(std::log(slow_ms / fast_ms)) / 4;
  const double from_guesses = result.counts.unknowns.empty() ? 0 : std::log(kDoubt) / 2;
  result.spread = std::hypot(from_hardware, from_guesses);
  return result;
}

}  // namespace winnow::model
