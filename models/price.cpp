// A wave of resident blocks takes a smooth maximum of each resource's demand over its rate, and of one block's latency.
#include "models/price.hpp"

#include <algorithm>
#include <cmath>

namespace winnow::model {
namespace {

/// Cycles that each resource needs.
struct Demands {
  double issue = 0;
  ByPipe<double> pipes{};
  double l1 = 0;
  double port = 0;  ///< Between the SM and L2.
  double l2 = 0, dram = 0, atomics = 0, constants = 0, launch = 0, latency = 0;

  double arithmetic = 0;  ///< `issue` and `pipes` together.
};

class Pricer {
 public:
  Pricer(const WarpTimer& timer, const Counts& counts, const Launch& launch, const Gpu& gpu, const Traffic& traffic,
         double busy_sms)
      : counts_(counts),
        launch_(launch),
        gpu_(gpu),
        traffic_(traffic),
        busy_sms_(busy_sms),
        whole_(sum_of(counts.phases)),
        work_(typical_blocks(counts) / launch.blocks()),
        data_(typical_blocks(counts, &BlockClass::data) / launch.blocks()),
        length_(typical_blocks(counts, &BlockClass::length) / launch.blocks()),
        warp_(timer(traffic)),
        block_cycles_(time_block()) {}

  /// What a wave needs, when each busy SM runs `resident` average blocks.
  Demands demands(double resident) const {
    const double warps_start = launch_.warps() * gpu_.warp_launch_cycles;
    Demands wave = own_demands(whole_, resident);
    const double in_l2_ns = data_ * l2_nanoseconds() + work_ * counts_.atomic_sectors / gpu_.atomics_per_ns;
    wave.l2 = std::max(wave.port, resident * busy_sms_ * cycles(in_l2_ns));
    wave.dram = resident * data_ * busy_sms_ * cycles(dram_nanoseconds());
    wave.atomics = resident * work_ * busy_sms_ * cycles(traffic_.contended_ns);
    wave.constants = resident * work_ * traffic_.constant_misses * gpu_.constant_miss_cycles;
    wave.launch = resident * std::max(busy_sms_ * cycles(gpu_.block_launch_ns), warps_start);
    wave.latency = block_cycles_ + gpu_.block_turnaround_cycles + warps_start;
    return wave;
  }

  /// The cycles that a wave takes, if its blocks could start at once. A block's latency already includes what that
  /// block itself asks of its SM, so that part is taken out of the resources' demands.
  double combine(const Demands& wave) const {
    const double busy = smooth_max({wave.arithmetic, wave.l1, wave.l2, wave.dram, wave.atomics, wave.constants});
    const double of_others = beyond(busy, own_cycles(own_demands(whole_, 1)));
    return smooth_max({of_others, wave.latency});
  }

  /// What the GPU loses as it empties. Blocks start in step, and in each wave they fall out of step as far as they wait
  /// for each other. Then half a wave of work is left when the last block starts, and it still needs its whole latency.
  double drain_cycles(const Demands& wave, double waves) const {
    const double whole = combine(wave), in_step = std::pow(wave.latency / whole, waves);
    return (1 - in_step) * (smooth_max({whole / 2, wave.latency}) - whole / 2);
  }

  /// The extra wait for the longest block. It may start at any time, and the others do not wait for it.
  double straggler_cycles() const {
    return (std::ranges::max(counts_.classes, {}, &BlockClass::length).length / length_ - 1) * block_cycles_;
  }

 private:
  double cycles(double nanoseconds) const { return nanoseconds * gpu_.clock_mhz / 1000; }

  /// The time for several bounds together.
  double smooth_max(std::initializer_list<double> bounds) const {
    double sum = 0;
    for (const double bound : bounds) sum += std::pow(bound, gpu_.overlap);
    return std::pow(sum, 1 / gpu_.overlap);
  }

  /// The inverse of `smooth_max`: the x for which smooth_max({x, part}) is `whole`, or 0 if `part` is larger.
  double beyond(double whole, double part) const {
    return std::pow(std::max(0.0, std::pow(whole, gpu_.overlap) - std::pow(part, gpu_.overlap)), 1 / gpu_.overlap);
  }

  /// What one phase of `resident` average blocks needs of the SM's own resources: issue, pipes, L1 and the port to L2.
  Demands own_demands(const Phase& phase, double resident) const {
    const double work = resident * work_, data = resident * data_;
    // A warp stays with one scheduler, so the busiest of the four sets the pace.
    const double warps = resident * launch_.warps();
    const double on_busiest = work * std::ceil(warps / kSchedulers) * kSchedulers / warps;
    Demands wave{.issue = on_busiest * (phase.issued + phase.operand_delays) / kSchedulers};
    for (size_t pipe = 0; pipe < kPipes; ++pipe) {
      // The tensor pipe's work is counted in results already. In the others, an instruction gives one for each lane.
      const int results_each = pipe == static_cast<size_t>(Pipe::tensor) ? 1 : 32;
      wave.pipes[pipe] = on_busiest * phase.pipes[pipe] * results_each / gpu_.results_per_clock[pipe];
    }
    // Integer multiplications occupy a part of the FP32 unit.
    wave.pipes[Pipe::fp32] += on_busiest * phase.pipes[Pipe::multiply] * 32 / gpu_.results_per_clock[Pipe::fp32];
    // A warp whose pipe is busy waits as it does for a result, and its scheduler may find no other to issue for.
    wave.arithmetic = smooth_max({wave.issue, std::ranges::max(wave.pipes)});

    // Traffic is known only for the whole block. A phase gets it in proportion to `part`, or else to its instructions.
    const auto share = [&](double Phase::* part) {
      return data * (whole_.*part > 0 ? phase.*part / whole_.*part : phase.issued / std::max(1.0, whole_.issued));
    };
    // With few load-store units, a request takes longer to arrive than its one wavefront takes.
    const double per_wavefront = kWavefrontBytes / gpu_.l1_bytes_per_clock;
    const double arriving = phase.light_requests * std::max(0.0, 32 / gpu_.load_store_units - per_wavefront);
    const double data_cycles = work * (phase.wavefronts * per_wavefront + arriving);
    const double tag_cycles = share(&Phase::wavefronts) * counts_.global_lines / gpu_.l1_lines_per_clock;
    wave.l1 = std::max(data_cycles, tag_cycles);

    const double sectors_read = share(&Phase::missed_sectors) * traffic_.l2_read_sectors;
    const double sectors_written = share(&Phase::stored_sectors) * traffic_.l2_write_sectors;
    wave.port = kSectorBytes *
                std::max(sectors_read / gpu_.sm_read_bytes_per_clock, sectors_written / gpu_.sm_write_bytes_per_clock);
    return wave;
  }

  double own_cycles(const Demands& own) const { return smooth_max({own.arithmetic, own.l1, own.port}); }

  /// The cycles of one average block that has an SM to itself. In each phase, a warp waits for its own results and for
  /// the other warps.
  double time_block() const {
    double total = 0;
    for (size_t i = 0; i < counts_.phases.size(); ++i) {
      const double waiting = length_ * warp_.phases[i];
      const Demands own = own_demands(counts_.phases[i], 1);
      const double one_warp =
          std::max(own.arithmetic / std::ceil(launch_.warps() / kSchedulers), own.l1 / launch_.warps());
      const double of_others = beyond(own_cycles(own), std::min(waiting, one_warp));
      total += smooth_max({of_others, waiting});
    }
    return total;
  }

  /// Reads and writes travel in opposite directions. Each is bound by bytes or by requests. Stores that are joined
  /// each take their turn at the SM's port, but reach L2 as one.
  double l2_nanoseconds() const {
    const auto one_way = [](double sectors, double requests, double gbs, double per_ns) {
      return std::max(kSectorBytes * sectors / gbs, requests / per_ns);
    };
    const double unjoined = 1 - traffic_.joined_sectors / std::max(1.0, traffic_.l2_write_sectors);
    return smooth_max(
        {one_way(traffic_.l2_read_sectors, traffic_.l2_read_requests, gpu_.l2_read_gbs, gpu_.l2_reads_per_ns),
         unjoined *
             one_way(traffic_.l2_write_sectors, traffic_.l2_write_requests, gpu_.l2_write_gbs, gpu_.l2_writes_per_ns)});
  }

  /// As far as reads and writes are mixed, they go at the rate of a copy. Blocks start in order, but their warps drift
  /// apart like a random walk, with each round trip to memory; then each stretch of addresses opens its own DRAM row.
  double dram_nanoseconds() const {
    const double read = traffic_.dram_read_bytes, written = traffic_.dram_write_bytes, mixed = std::min(read, written);
    const double in_order =
        2 * mixed / gpu_.dram_copy_gbs + (read - mixed) / gpu_.dram_read_gbs + (written - mixed) / gpu_.dram_write_gbs;
    const double in_step = 1 / std::sqrt(std::max(1.0, warp_.round_trips));
    const double rows = traffic_.dram_runs - in_step * traffic_.dram_continued_runs;
    return smooth_max({in_order * std::lerp(gpu_.dram_disorder, 1.0, in_step), rows / gpu_.dram_rows_per_ns});
  }

  const Counts& counts_;
  const Launch& launch_;
  const Gpu& gpu_;
  const Traffic& traffic_;
  double busy_sms_;
  Phase whole_;                  ///< The sum of all phases.
  double work_, data_, length_;  ///< Of the average block, relative to the typical one.
  WarpTime warp_;
  double block_cycles_;
};

std::vector<Bound> bounds_of(const Demands& wave, double milliseconds_per_cycle) {
  std::vector<Bound> bounds = {
      {"issue", wave.issue},     {"l1", wave.l1},         {"l2", wave.l2},           {"dram", wave.dram},
      {"atomics", wave.atomics}, {"launch", wave.launch}, {"latency", wave.latency}, {"constant", wave.constants}};
  for (size_t pipe = 0; pipe < kPipes; ++pipe) bounds.push_back({kPipeNames[pipe], wave.pipes[pipe]});
  for (Bound& bound : bounds) bound.time_ms *= milliseconds_per_cycle;
  return bounds;
}

}  // namespace

Price price_of(const WarpTimer& timer, const Counts& counts, const Launch& launch, const Gpu& gpu,
               const Occupancy& occupancy) {
  // The SM that gets the most blocks ends last.
  const double most = std::ceil(launch.blocks() / gpu.sm_count);
  const double resident = std::min<double>(occupancy.blocks, most);
  const double full_waves = std::floor(most / resident), left_over = most - full_waves * resident;
  const double milliseconds_per_cycle = 1e-3 / gpu.clock_mhz;
  Price price{.waves = most / resident, .traffic = traffic_of(counts, launch, gpu, occupancy, resident)};
  const Pricer pricer(timer, counts, launch, gpu, price.traffic, launch.blocks() / most);

  const Demands full = pricer.demands(resident);
  double cycles = full_waves * pricer.combine(full) + pricer.drain_cycles(full, price.waves);
  price.bounds = bounds_of(full, full_waves * milliseconds_per_cycle);
  if (left_over > 0) {
    const Demands tail = pricer.demands(left_over);
    cycles += pricer.combine(tail);
    for (size_t i = 0; const Bound& bound : bounds_of(tail, milliseconds_per_cycle))
      price.bounds[i++].time_ms += bound.time_ms;
  }
  // The last block cannot start before all the others have.
  const Demands alone = pricer.demands(1);
  cycles = std::max(cycles, (most - 1) * alone.launch + pricer.combine(alone));
  price.time_ms = (cycles + pricer.straggler_cycles()) * milliseconds_per_cycle + gpu.kernel_launch_us / 1000;
  std::ranges::sort(price.bounds, [](const Bound& a, const Bound& b) {
    return std::tie(b.time_ms, a.resource) < std::tie(a.time_ms, b.resource);
  });
  return price;
}

}  // namespace winnow::model
