#include "models/price.hpp"

#include <algorithm>
#include <cmath>

namespace winnow::model {
Price price_of(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy) {
  double blocks = 0;
  for (const BlockClass& some : counts.classes) blocks += some.blocks * some.work;
  const double most = std::ceil(launch.blocks() / gpu.sm_count);
  const double resident = std::min<double>(occupancy.blocks, most);
  Price price{.waves = most / resident, .traffic = traffic_of(counts, launch, gpu, occupancy, resident)};
  const Traffic& t = price.traffic;
  const double ms = 1e-3 / gpu.clock_mhz, per_sm = most * blocks / launch.blocks() * ms;
  price.bounds = {{"issue", counts.issued / 4 * per_sm},
                  {"l1", (counts.shared_wavefronts + counts.global_wavefronts + counts.local_wavefronts + t.spill_instructions) * per_sm},
                  {"l2", blocks * 32e-6 * (t.l2_read_sectors / gpu.l2_read_gbs + t.l2_write_sectors / gpu.l2_write_gbs)},
                  {"dram", blocks * 1e-6 * (t.dram_read_bytes + t.dram_write_bytes) / gpu.dram_copy_gbs},
                  {"launch", launch.blocks() * gpu.block_launch_ns * 1e-6},
                  {"latency", std::ceil(price.waves) * ms * (gpu.block_turnaround_cycles + (t.dram_read_bytes > t.l2_read_sectors * 8 ? counts.latency.from_dram : counts.latency.from_l2))}};
  for (size_t p = 0; p < kPipes; ++p) price.bounds.push_back({kPipeNames[p], counts.pipes[p] * (p == 6 ? 1 : 32) / gpu.results_per_clock[p] * per_sm});
  std::ranges::sort(price.bounds, std::greater(), &Bound::time_ms);
  for (const Bound& bound : price.bounds) price.time_ms += std::pow(bound.time_ms, 4);
  price.time_ms = std::pow(price.time_ms, 0.25) + gpu.kernel_launch_us * 1e-3;
  return price;
}
}  // namespace winnow::model
