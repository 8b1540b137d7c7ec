#include "models/walk/timeline.hpp"

#include <algorithm>

namespace winnow::model {
namespace {

/// Each of an SM's four schedulers has a quarter of every pipe.
constexpr double kSchedulers = 4;
/// Registers that hold neither loads nor long-lived values: the two that are reserved, addresses and temporaries.
constexpr int kWorkingRegisters = 6;
/// A load under a condition holds one of these until its value is used.
constexpr size_t kPredicates = 7;

}  // namespace

Timeline::Time Timeline::Time::operator+(const Time& other) const {
  Time sum;
  for (size_t i = 0; i < cycles.size(); ++i) sum.cycles[i] = cycles[i] + other.cycles[i];
  return sum;
}

void Timeline::Time::at_least(const Time& other) {
  for (size_t i = 0; i < cycles.size(); ++i) cycles[i] = std::max(cycles[i], other.cycles[i]);
}

Timeline::Timeline(const Program& program, const Gpu& gpu, int registers, int warps_in_step)
    : program_(program),
      gpu_(gpu),
      registers_(registers),
      ready_(program.registers.size()),
      warps_in_step_(warps_in_step) {}

Timeline::Time Timeline::finish_access(const Instruction& instruction, const Served& served, Time& start) {
  const bool shared = instruction.space == Space::shared || served.from == Served::From::shared;
  Time& last_store = last_store_[shared ? 1 : 0];
  if (instruction.op == Op::store || instruction.op == Op::matrix_store || instruction.results.empty()) {
    if (instruction.op != Op::async_copy) last_store.at_least(start);
    if (instruction.op != Op::async_copy) return start;
  }
  if (!instruction.read_only) start.at_least(last_store);
  const int registers =
      instruction.op == Op::async_copy
          ? 0
          : std::max(1, instruction.rows > 0 ? static_cast<int>(instruction.results.size()) : instruction.width / 4);
  for (; !loads_.empty() && (load_registers_ + registers > free_registers_ || loads_.size() >= most_loads_);
       loads_.pop_front()) {
    start.at_least(loads_.front().done);
    load_registers_ -= loads_.front().registers;
  }
  const auto near = static_cast<float>(shared ? gpu_.shared_cycles : gpu_.l1_cycles);
  Time done = start + near + served.wavefronts;
  if (served.from == Served::From::beyond) {
    // Latencies scatter, and the more loads are waited for together, the nearer the last is to the slowest.
    burst_lines_ = (start.cycles[2] < last_miss_.cycles[2] ? burst_lines_ : 0) + served.lines * warps_in_step_;
    const double late = (burst_lines_ - 1) / (burst_lines_ + 1);
    const auto beyond = [&](double typical, double slowest) {
      return static_cast<float>(typical + late * (slowest - typical)) - near;
    };
    done = start + near +
           Time{{served.wavefronts, beyond(gpu_.l2_cycles, gpu_.l2_slowest_cycles),
                 beyond(gpu_.dram_cycles, gpu_.dram_slowest_cycles), 0}};
    last_miss_.at_least(done);
  }
  // L1 answers in order, so a hit waits for the misses before it.
  if (served.from == Served::From::l1) done.at_least(last_miss_);
  if (instruction.op == Op::async_copy) open_copies_.at_least(done);
  if (registers > 0) loads_.push_back({done, registers});
  load_registers_ += registers;
  return done;
}

void Timeline::wait_for_copies(const Instruction& instruction) {
  if (instruction.op == Op::async_commit || instruction.operands.empty()) copy_groups_.push_back(open_copies_);
  if (instruction.op == Op::async_commit) return;
  const uint64_t may_remain = instruction.operands.empty() ? 0 : program_.registers[instruction.operands[0]].value;
  if (copy_groups_.size() > may_remain) clock_.at_least(copy_groups_[copy_groups_.size() - 1 - may_remain]);
  floor_ = clock_;
}

void Timeline::run_block(const Block& block, std::span<const Served> served, double weight) {
  const Time before = clock_;
  repeats_ = &block == last_block_ ? repeats_ + 1 : 0;
  last_block_ = &block;
  if (!block.predicated && repeats_ % block.unrolled == 0) floor_ = clock_;
  free_registers_ =
      std::max(registers_ - kWorkingRegisters - block.live_registers, block.predicated ? 1 : registers_ / 4);
  most_loads_ = block.predicated ? kPredicates : registers_;
  ByPipe<float> busy{};
  float issued = 0;
  for (int i = block.begin; i < block.end; ++i) {
    const Instruction& instruction = program_.instructions[i];
    const Cost& cost = instruction.cost;
    Time start = cost.issued > 0 || instruction.merged ? floor_ : Time();
    for (const int operand : instruction.operands) start.at_least(ready_[operand]);
    if (instruction.guard >= 0) start.at_least(ready_[instruction.guard]);
    Time done = start;
    if (accesses_memory(instruction) && (served[i].from != Served::From::nowhere || instruction.merged))
      done = finish_access(instruction, served[i], start);
    else if (instruction.op == Op::shuffle)
      done = start + static_cast<float>(gpu_.shared_cycles);
    else if (cost.chain_pipe != Pipe::none)
      done = start +
             static_cast<float>(gpu_.pipe_cycles[cost.chain_pipe] + (cost.chain - 1) * gpu_.pipe_cycles[Pipe::integer]);
    for (const int result : instruction.results) ready_[result] = done;
    if (cost.issued == 0) continue;

    // A pipe that is narrower than a warp holds the next instruction back, unless one for another pipe fills the gap.
    const float was_issued = issued;
    issued += cost.issued;
    if (const Pipe pipe = cost.chain_pipe; pipe != Pipe::none) {
      busy[pipe] += static_cast<float>(cost.pipes[pipe] * (pipe == Pipe::tensor ? 1 : 32) * kSchedulers /
                                       gpu_.results_per_clock[pipe]);
      issued = std::max(issued, busy[pipe]);
    }
    clock_.at_least(start);
    clock_ = clock_ + (issued - was_issued);
    if (instruction.op == Op::branch && (repeats_ + 1) % block.unrolled == 0)
      clock_ = clock_ + static_cast<float>(gpu_.branch_cycles);
    if (instruction.op == Op::barrier) floor_ = clock_ = clock_ + static_cast<float>(gpu_.barrier_cycles);
    if (instruction.op == Op::async_commit || instruction.op == Op::async_wait) wait_for_copies(instruction);
  }
  for (size_t i = 0; i < total_.size(); ++i) total_[i] += weight * (clock_.cycles[i] - before.cycles[i]);
}

}  // namespace winnow::model
