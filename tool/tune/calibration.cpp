#include "tune/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/sampling.hpp"
#include "models/traffic.hpp"
#include "support/embedded.hpp"

namespace winnow {
namespace {

using model::Pipe;

constexpr double kWordBytes = 16;
constexpr int64_t kFullBlock = 1024;
/// A dependent FFMA issues every fourth cycle on every GPU since sm_70, which makes it the clock.
constexpr double kFmaCycles = 4;

/// The exponent p for which the smooth maximum (first^p + second^p)^(1/p) of two bounds gives the measured time `both`.
/// It is found most precisely where the two bounds are equal.
double exponent_for(double first, double second, double both) {
  constexpr double kSharpest = 16, kStep = 0.05;
  double exponent = 1;
  while (exponent < kSharpest && std::pow(first / both, exponent) + std::pow(second / both, exponent) > 1)
    exponent += kStep;
  return exponent;
}

class Calibration {
 public:
  Calibration(GpuGroup& workers, Compilers& compilers, Reporter& reporter)
      : reporter_(reporter), workers_(workers), gpu_(from_device_query(workers_.device())) {
    const Toolkit toolkit = find_toolkit();
    const Compiled compiled = compilers.nvrtc(toolkit).compile(
        {std::string(embedded("models/calibration.cu")), "", {fmt::format("-arch=sm_{}", gpu_.arch), "-std=c++17"}});
    if (compiled.status != Status::ok)
      fail_environment("NVRTC cannot compile the benchmarks: " + first_error(compiled.log),
                       "use a CUDA Toolkit that knows this GPU");
    cubin_ = compiled.cubin;
    sms_ = static_cast<int64_t>(gpu_.sm_count);
    large_ = 32 * std::bit_floor(static_cast<uint32_t>(gpu_.l2_bytes / kWordBytes));
    in_l2_ = large_ / 128;
    const Workload zeros{.buffers = {{.name = "data", .layout = {16, {{0, ScalarType::u32, 4}}}, .count = large_}}};
    setting_ = std::make_shared<GpuSession::Setting>(
        GpuSession::Setting{prepared_for_worker(compilers.nvrtc(toolkit), gpu_.arch, zeros), {}});
    gpu_.calibrated = true;
    gpu_.source = fmt::format("winnow calibrate, CUDA {}", toolkit.version());
  }

  model::Gpu run() {
    // Long enough for the clocks to rise.
    nanoseconds({"fp32_rate", 2 * sms_, kFullBlock}, 20'000);
    gpu_.clock_mhz = 1000 * 128 * kFmaCycles / per_rep({"fp32_latency", 1, 32}, 2000) * loop_correction();
    measure_pipes();
    measure_latencies();
    measure_launches();
    measure_dram();
    measure_caches();
    measure_joining();
    measure_atomics();
    return gpu_;
  }

 private:
  struct Benchmark {
    std::string kernel;
    int64_t blocks, threads;
    uint32_t words = 1;
    int64_t shared_bytes = 0;
    bool cold = false;
  };

  double nanoseconds(const Benchmark& benchmark, int reps) {
    reporter_.progress("calibrating: " + benchmark.kernel, 0);
    const auto bytes = [](uint32_t value) { return std::string(reinterpret_cast<const char*>(&value), sizeof value); };
    const Invocation launch{
        {benchmark.blocks, 1, 1},
        {benchmark.threads, 1, 1},
        benchmark.shared_bytes,
        {{"", std::string(sizeof(void*), '\0'), {{0, 0}}}, {"", bytes(benchmark.words), {}}, {"", bytes(reps), {}}},
        {}};
    const worker::Outcome outcome =
        workers_.run(setting_, {{{cubin_, benchmark.kernel, {}, launch}}, worker::Run::Check::none, 15, benchmark.cold})
            .front();
    if (outcome.status != Status::ok)
      fail_environment(fmt::format("benchmark {} failed: {}", benchmark.kernel, outcome.detail));
    return 1e6 * summarize(outcome.samples_ms).value;
  }

  /// The nanoseconds of one repetition. It is the difference of two runs, so that the cost of the launch cancels.
  double per_rep(const Benchmark& benchmark, int reps) {
    return (nanoseconds(benchmark, 2 * reps) - nanoseconds(benchmark, reps)) / reps;
  }
  double cycles(double nanoseconds) const { return nanoseconds * gpu_.clock_mhz / 1000; }
  /// A repetition also has its loop's branch.
  double loop_correction() const { return 1 + gpu_.branch_cycles / (128 * kFmaCycles); }

  void measure_pipes() {
    for (size_t pipe = 0; pipe < model::kPipes; ++pipe) {
      const std::string name(model::kPipeNames[pipe]);
      const double results = pipe == static_cast<size_t>(Pipe::tensor) ? 16 * 8 * 16 : 32;
      gpu_.results_per_clock[pipe] =
          128 * results * (kFullBlock / 32.0) / cycles(per_rep({name + "_rate", sms_, kFullBlock}, 50));
      gpu_.pipe_cycles[pipe] = (cycles(per_rep({name + "_latency", 1, 32}, 500)) - gpu_.branch_cycles) / 128;
    }
  }

  void measure_latencies() {
    const double step = gpu_.pipe_cycles[Pipe::integer];
    // Between two loads of a chase are a sum, a mask and an address; in the empty loop, a count and a comparison.
    const auto chase = [&](uint32_t words, bool cold, const char* kernel = "global_chase") {
      return cycles(per_rep({kernel, 1, 32, words, 0, cold}, cold ? 100 : 2000)) / 16 - 3 * step;
    };
    gpu_.l1_cycles = chase(512, false);
    gpu_.l2_cycles = chase(1 << 16, false);
    gpu_.dram_cycles = chase(large_, true);
    gpu_.l2_slowest_cycles = std::max(gpu_.l2_cycles, chase(1 << 16, false, "wide_chase"));
    gpu_.dram_slowest_cycles = std::max(gpu_.dram_cycles, chase(large_, true, "wide_chase"));
    gpu_.shared_cycles = cycles(per_rep({"shared_chase", 1, 32}, 1000)) / 16 - step;
    gpu_.barrier_cycles = cycles(per_rep({"barrier", 1, 128}, 100)) / 128;
    gpu_.branch_cycles = std::max(1.0, cycles(per_rep({"branch", 1, 32}, 20'000)) - 2 * step);
  }

  /// The benchmark's time without the cost of the launch itself.
  double busy_ns(const Benchmark& benchmark, int reps) {
    return nanoseconds(benchmark, reps) - 1000 * gpu_.kernel_launch_us;
  }

  void measure_dram() {
    constexpr int64_t kThreads = 256;
    constexpr double kStretchBytes = 64;
    const double bytes = large_ * kWordBytes;
    const auto read = [&](const char* kernel) { return busy_ns({kernel, large_ / 4 / kThreads, kThreads, large_}, 0); };
    const double reading = read("ordered_read");
    const double copying = busy_ns({"ordered_copy", large_ / 2 / kThreads, kThreads, large_ / 2}, 0);
    gpu_.dram_read_gbs = bytes / reading;
    gpu_.dram_write_gbs = bytes / busy_ns({"ordered_write", large_ / kThreads, kThreads}, 0);
    gpu_.dram_copy_gbs = bytes / copying;
    gpu_.dram_disorder = std::max(1.0, busy_ns({"drifting_copy", 2 * sms_, kFullBlock, large_ / 2}, 1) / copying);

    measure_overlap();
    const double shuffled = read("shuffled_read");
    const double by_bytes = std::min(0.5, std::pow(reading / shuffled, gpu_.overlap));
    gpu_.dram_rows_per_ns = bytes / kStretchBytes / (shuffled * std::pow(1 - by_bytes, 1 / gpu_.overlap));
  }

  void measure_caches() {
    const auto rate = [&](const char* kernel, int64_t blocks, uint32_t words, int reps) {
      return words * kWordBytes / per_rep({kernel, blocks, kFullBlock, words}, reps);
    };
    // A whole number of passes for every thread.
    const auto even =
        static_cast<uint32_t>(std::max<int64_t>(1, in_l2_ / (4 * sms_ * kFullBlock)) * 4 * sms_ * kFullBlock);
    gpu_.l2_read_gbs = rate("read", sms_, even, 200);
    gpu_.l2_write_gbs = rate("write", sms_, even, 200);
    gpu_.sm_read_bytes_per_clock = rate("read", 1, in_l2_, 2) / cycles(1);
    gpu_.sm_write_bytes_per_clock = rate("write", 1, in_l2_, 2) / cycles(1);
    gpu_.l2_reads_per_ns = scattered_per_ns("scattered_read");
    gpu_.l2_writes_per_ns = scattered_per_ns("scattered_write");
    // With several waves of blocks, which drift apart as those of a real kernel do. Each has a warp on every scheduler.
    const auto sweep = [&](uint32_t lines) {
      return cycles(per_rep({"constant_sweep", 64 * sms_, 4 * 32, lines}, 1)) / (64 * 4 * 512);
    };
    gpu_.constant_miss_cycles = std::max(1.0, sweep(512) - sweep(16));
    gpu_.l1_lines_per_clock = 16.0 * kFullBlock / cycles(per_rep({"many_lines", sms_, kFullBlock}, 50));
  }

  // A warp fills the same 7 lines in 7 stores. The share of them that does not take the bandwidth of L2 was joined.
  void measure_joining() {
    constexpr double kStores = 7, kLines = 7, kSectors = 4 * kLines, kLeastShare = 0.02;
    constexpr int64_t kThreads = 256, kBlocksPerSm = 4;
    const double warps = gpu_.sm_count * kBlocksPerSm * kThreads / 32;
    const double unjoined_ns = warps * kStores * kSectors * 32 / gpu_.l2_write_gbs;
    const double saved = 1 - per_rep({"partial_write", sms_ * kBlocksPerSm, kThreads, in_l2_ / 2}, 32) / unjoined_ns;
    const double joined = std::clamp(saved * kStores / (kStores - 1), kLeastShare, 1 - kLeastShare);
    gpu_.joined_store_lines = model::capacity_keeping(joined, kStores * kLines);
  }

  double scattered_per_ns(const char* kernel) {
    return 16.0 * 2 * gpu_.sm_count * kFullBlock / per_rep({kernel, 2 * sms_, kFullBlock, in_l2_}, 8);
  }

  void measure_atomics() {
    const auto each = [&](const char* kernel, uint32_t words) {
      return per_rep({kernel, sms_, 128, words}, 20) / (16 * 4 * gpu_.sm_count);
    };
    constexpr uint32_t kSpread = 256;
    gpu_.atomics_per_ns = scattered_per_ns("scattered_atomic");
    gpu_.same_address_atomic_ns = each("same_address_atomic", 1);
    gpu_.same_address_float_atomic_ns = each("same_address_float_atomic", 1);
    gpu_.l2_interleave_bytes =
        kSpread * kWordBytes * std::min(1.0, each("near_atomic", kSpread) / gpu_.same_address_atomic_ns);
  }

  // A stream of reads is bound by latency with few threads, and by bandwidth with many.
  void measure_overlap() {
    const auto time_with = [&](int64_t warps) { return busy_ns({"dependent_read", warps * sms_, 32, large_ / 4}, 1); };
    const double one_warp = time_with(1);
    const double by_bandwidth = large_ / 4.0 * kWordBytes / gpu_.dram_read_gbs * gpu_.dram_disorder;
    const auto warps =
        std::clamp<int64_t>(std::llround(one_warp / by_bandwidth), 2, static_cast<int64_t>(gpu_.blocks_per_sm));
    gpu_.overlap = exponent_for(one_warp / static_cast<double>(warps), by_bandwidth, time_with(warps));
  }

  void measure_launches() {
    const double empty = nanoseconds({"nothing", 1, 32}, 0);
    gpu_.kernel_launch_us = empty / 1000;
    constexpr int64_t kPerSm = 2000;
    const auto per_block = [&](int64_t threads, int64_t shared_bytes) {
      return (nanoseconds({"nothing", kPerSm * sms_, threads, 1, shared_bytes}, 0) - empty) / kPerSm;
    };
    gpu_.block_launch_ns = per_block(32, 0) / gpu_.sm_count;
    // With all of an SM's shared memory, a block can start only when the one before it has ended.
    const auto alone = static_cast<int64_t>(gpu_.shared_bytes_per_block);
    const double small = cycles(per_block(32, alone)), large = cycles(per_block(kFullBlock, alone));
    gpu_.warp_launch_cycles = std::max(1.0, (large - small) / (kFullBlock / 32.0 - 1));
    gpu_.block_turnaround_cycles = small;
  }

  Reporter& reporter_;
  GpuGroup& workers_;
  model::Gpu gpu_;
  std::string cubin_;
  GpuSession::SettingPtr setting_;
  int64_t sms_ = 0;
  uint32_t large_ = 0;  ///< The words of the whole buffer, which is many times as large as the L2 cache.
  uint32_t in_l2_ = 0;  ///< A number of words that fills only a small part of the L2 cache.
};

}  // namespace

model::Gpu calibrate(GpuGroup& workers, Compilers& compilers, Reporter& reporter) {
  return Calibration(workers, compilers, reporter).run();
}

}  // namespace winnow
