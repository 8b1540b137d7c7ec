// What the model knows of a GPU. The numbers are data: models/gpus has them, each file with its source.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/pipe.hpp"

namespace winnow::model {

struct Gpu {
  std::string name;
  std::string device;  ///< As the CUDA runtime names it.
  std::string source;
  bool calibrated = false;
  int arch = 0;

  double sm_count = 0, clock_mhz = 0;
  double warps_per_sm = 0, blocks_per_sm = 0;
  double shared_bytes_per_sm = 0, shared_bytes_per_block = 0, shared_bytes_reserved = 0, shared_bytes_unit = 0;
  double l1_bytes = 0;            ///< With shared memory, which is carved out of it.
  double least_shared_bytes = 0;  ///< The smallest carve-out.
  double l1_bytes_per_clock = 0;
  double load_store_units = 0;  ///< Of one SM. Each takes one lane of a request in a cycle.
  double l2_bytes = 0;
  double l2_partitions = 0;  ///< Each keeps its own copy of the data that its SMs read.

  ByPipe<double> results_per_clock{};  ///< Of one SM. For `tensor`, multiply-adds of halves.
  double dram_read_gbs = 0, dram_write_gbs = 0, dram_copy_gbs = 0;
  double dram_disorder = 0;     ///< How many times as long a stream takes once its warps have drifted apart.
  double dram_rows_per_ns = 0;  ///< Short stretches at scattered addresses.
  double l2_read_gbs = 0, l2_write_gbs = 0;
  double sm_read_bytes_per_clock = 0, sm_write_bytes_per_clock = 0;  ///< Between one SM and the L2.
  double l2_reads_per_ns = 0, l2_writes_per_ns = 0;  ///< Requests for one sector each, at scattered addresses.
  double atomics_per_ns = 0;                         ///< Likewise.
  double same_address_atomic_ns = 0, same_address_float_atomic_ns = 0;
  double l2_interleave_bytes = 0;  ///< Consecutive bytes whose atomics take turns in one slice of L2.
  /// Half of the stores to parts of one sector are joined, if their warp stores to this many lines meanwhile.
  double joined_store_lines = 0;
  double l1_lines_per_clock = 0;  ///< Tag look-ups.
  double block_launch_ns = 0;     ///< Between any two blocks of a grid.
  double warp_launch_cycles = 0;  ///< Between two warps of one SM.
  double kernel_launch_us = 0;

  ByPipe<double> pipe_cycles{};  ///< From one instruction to another that needs its result.
  double shared_cycles = 0, l1_cycles = 0, l2_cycles = 0, dram_cycles = 0;
  double l2_slowest_cycles = 0, dram_slowest_cycles = 0;  ///< The last of many loads that start together.
  double constant_bytes = 0;                              ///< Of the constant cache of one scheduler.
  double constant_miss_cycles = 0;                        ///< How long one miss there holds up the SM's other misses.
  double barrier_cycles = 0, branch_cycles = 0;
  double block_turnaround_cycles = 0;  ///< From the end of a block to the start of the next in its place.

  /// Two bounds that are equally tight take 2^(1/overlap) times as long as one.
  double overlap = 0;
};

/// Pairs the key of each number in a description file with the member of `gpu` that holds it.
std::vector<std::pair<std::string, double*>> facts_of(Gpu& gpu);

/// Reads a description. What it leaves out comes from `architectures`, the text of models/architectures.json.
/// Throws std::invalid_argument with the cause.
Gpu parse_gpu(std::string_view description, std::string_view architectures);
/// Writes a description that `parse_gpu` reads. Numbers under 1000 keep four digits, and larger ones become integers.
std::string to_json(const Gpu& gpu);

}  // namespace winnow::model
