// A wave of resident blocks takes a smooth maximum of each resource's demand over its rate, and of one warp's latency.
#include "models/price.hpp"

#include <algorithm>
#include <cmath>

namespace winnow::model {
namespace {

constexpr double kSchedulers = 4, kSector = 32;
static double K(const char* n, double d) {
  const char* v = getenv(n);
  return v ? atof(v) : d;
}

/// Cycles that each resource needs for one wave.
struct Demands {
  double issue = 0;
  ByPipe<double> pipes{};
  double l1 = 0, l2 = 0, dram = 0, atomics = 0, launch = 0, latency = 0;
};

class Pricer {
 public:
  Pricer(const Counts& counts, const Launch& launch, const Gpu& gpu, const Traffic& traffic, double busy_sms)
      : counts_(counts), launch_(launch), gpu_(gpu), traffic_(traffic), busy_sms_(busy_sms) {}

  /// For `resident` average blocks on each SM.
  Demands demands(double resident) const {
    const double work = resident * typical_blocks(counts_) / launch_.blocks();
    const double data = resident * typical_blocks(counts_, &BlockClass::data) / launch_.blocks();
    // A warp stays with one scheduler, so the busiest of the four sets the pace.
    const double warps = resident * launch_.warps(),
                 on_busiest = work * std::ceil(warps / kSchedulers) * kSchedulers / warps;
    Demands wave{.issue = on_busiest * (counts_.issued + traffic_.spill_instructions) / kSchedulers};
    for (size_t pipe = 0; pipe < kPipes; ++pipe)
      wave.pipes[pipe] = on_busiest * counts_.pipes[pipe] * (pipe == static_cast<size_t>(Pipe::tensor) ? 1 : 32) /
                         gpu_.results_per_clock[pipe];
    wave.pipes[Pipe::fp32] += on_busiest * counts_.pipes[Pipe::multiply] * 32 / gpu_.results_per_clock[Pipe::fp32];
    // Whatever comes from L2 is written into the same array that loads read.
    const double passes = work * (counts_.shared_wavefronts + counts_.local_wavefronts + traffic_.spill_instructions) +
                          data * (counts_.global_wavefronts + K("FILL", 1) * traffic_.l2_read_requests);
    wave.l1 = std::max(passes, data * counts_.global_lines / gpu_.l1_lines_per_clock);
    wave.l2 = data * l2_cycles();
    wave.dram = data * busy_sms_ * cycles(dram_nanoseconds());
    wave.atomics = work * busy_sms_ *
                   cycles(std::max(counts_.atomic_sectors / gpu_.atomics_per_ns,
                                   traffic_.hottest_atomic_turns * gpu_.same_address_atomic_ns));
    wave.launch =
        resident * std::max(busy_sms_ * cycles(gpu_.block_launch_ns), launch_.warps() * gpu_.warp_launch_cycles);
    wave.latency = mean_length() * block_cycles() + start_cycles();
    return wave;
  }

  double combine(const Demands& wave) const {
    // Every instruction for a pipe is also issued, and the launch of blocks overlaps with all else.
    const double arithmetic = std::max(wave.issue, std::ranges::max(wave.pipes));
    return std::max(wave.launch,
                    smooth_max({arithmetic, wave.l1,
                                smooth_max({wave.l2, wave.dram, wave.atomics}, K("PM", gpu_.overlap)), wave.latency},
                               K("P", gpu_.overlap)));
  }

  /// One typical block with the GPU to itself.
  double block_cycles() const {
    const Latency& latency = counts_.latency;
    // A load waits for DRAM also when another block asked for its line just before.
    const double from_dram =
        std::min(1.0, traffic_.dram_read_bytes / std::max(1.0, kSector * traffic_.l2_read_sectors));
    return latency.from_l1 +
           traffic_.l1_miss_share * (std::lerp(latency.from_l2, latency.from_dram, from_dram) - latency.from_l1);
  }

  double mean_length() const { return typical_blocks(counts_, &BlockClass::length) / launch_.blocks(); }
  double start_cycles() const { return gpu_.block_turnaround_cycles + launch_.warps() * gpu_.warp_launch_cycles; }

 private:
  static double smooth_max(std::initializer_list<double> values, double exponent) {
    double sum = 0;
    for (const double value : values) sum += std::pow(value, exponent);
    return std::pow(sum, 1 / exponent);
  }

  double cycles(double nanoseconds) const { return nanoseconds * gpu_.clock_mhz / 1000; }

  /// Reads and writes travel in opposite directions. Each is bound by bytes or by requests, at the SM or at the L2.
  double l2_cycles() const {
    const auto one_way = [&](double sectors, double requests, double own_rate, double gbs, double per_ns) {
      return std::max(kSector * sectors / own_rate,
                      busy_sms_ * cycles(std::max(kSector * sectors / gbs, requests / per_ns)));
    };
    return smooth_max({one_way(traffic_.l2_read_sectors, traffic_.l2_read_requests, gpu_.sm_read_bytes_per_clock,
                               gpu_.l2_read_gbs, gpu_.l2_reads_per_ns),
                       one_way(traffic_.l2_write_sectors, traffic_.l2_write_requests, gpu_.sm_write_bytes_per_clock,
                               gpu_.l2_write_gbs, gpu_.l2_writes_per_ns)},
                      gpu_.overlap);
  }

  /// As far as reads and writes are mixed, they go at the rate of a copy.
  double dram_nanoseconds() const {
    const double read = traffic_.dram_read_bytes, written = traffic_.dram_write_bytes, mixed = std::min(read, written);
    return 2 * mixed / gpu_.dram_copy_gbs + (read - mixed) / gpu_.dram_read_gbs +
           (written - mixed) / gpu_.dram_write_gbs;
  }

  const Counts& counts_;
  const Launch& launch_;
  const Gpu& gpu_;
  const Traffic& traffic_;
  double busy_sms_;
};

std::vector<Bound> bounds_of(const Demands& wave, double milliseconds_per_cycle) {
  std::vector<Bound> bounds = {{"issue", wave.issue},    {"l1", wave.l1},           {"l2", wave.l2},
                               {"dram", wave.dram},      {"atomics", wave.atomics}, {"launch", wave.launch},
                               {"latency", wave.latency}};
  for (size_t pipe = 0; pipe < kPipes; ++pipe) bounds.push_back({kPipeNames[pipe], wave.pipes[pipe]});
  for (Bound& bound : bounds) bound.time_ms *= milliseconds_per_cycle;
  return bounds;
}

}  // namespace

Price price_of(const Counts& counts, const Launch& launch, const Gpu& gpu, const Occupancy& occupancy) {
  // The SM that gets the most blocks ends last.
  const double most = std::ceil(launch.blocks() / gpu.sm_count);
  const double resident = std::min<double>(occupancy.blocks, most);
  const double full_waves = std::floor(most / resident), left_over = most - full_waves * resident;
  const double milliseconds_per_cycle = 1e-3 / gpu.clock_mhz;
  Price price{.waves = most / resident, .traffic = traffic_of(counts, launch, gpu, occupancy, resident)};
  const Pricer pricer(counts, launch, gpu, price.traffic, launch.blocks() / most);

  const Demands full = pricer.demands(resident);
  double cycles = full_waves * pricer.combine(full);
  price.bounds = bounds_of(full, full_waves * milliseconds_per_cycle);
  if (left_over > 0) {
    const Demands tail = pricer.demands(left_over);
    cycles += pricer.combine(tail);
    for (size_t i = 0; const Bound& bound : bounds_of(tail, milliseconds_per_cycle))
      price.bounds[i++].time_ms += bound.time_ms;
  }
  // Where blocks differ, the longest may start at any time, and the others do not wait for it.
  const double longest = std::ranges::max(counts.classes, {}, &BlockClass::length).length;
  cycles += K("IMB", 0.5) * (longest - pricer.mean_length()) * pricer.block_cycles();
  price.time_ms = cycles * milliseconds_per_cycle + gpu.kernel_launch_us / 1000;
  std::ranges::sort(price.bounds, [](const Bound& a, const Bound& b) {
    return std::tie(b.time_ms, a.resource) < std::tie(a.time_ms, b.resource);
  });
  return price;
}

}  // namespace winnow::model
