// How long one warp takes with the SM to itself: its chain of dependent instructions.
//
// ptxas reorders within a basic block. So there an instruction can start as soon as its operands are ready, and a load
// as soon as there is a register for it. Across blocks, a warp issues in order.
#pragma once

#include <deque>

#include "models/counts.hpp"
#include "models/gpu.hpp"
#include "models/ptx/program.hpp"

namespace winnow::model {

/// What the walk found out about one access.
struct Served {
  enum class From : uint8_t { nowhere, shared, l1, beyond };
  From from = From::nowhere;
  float wavefronts = 0;
  int lines = 1;
};

class Timeline {
 public:
  /// `warps_in_step` wait for each other at barriers.
  Timeline(const Program& program, const Gpu& gpu, int registers, int warps_in_step);
  /// `served` is indexed by instruction.
  void run_block(const Block& block, std::span<const Served> served, double weight);
  Latency latency() const { return {total_[0], total_[1], total_[2]}; }

 private:
  /// The same moment in each of the three cases of Latency.
  struct Time {
    std::array<float, 4> cycles{};
    Time operator+(const Time& other) const;
    Time operator+(float delay) const { return *this + Time{{delay, delay, delay, delay}}; }
    void at_least(const Time& other);
  };
  struct InFlight {
    Time done;
    int registers;
  };

  Time finish_access(const Instruction& instruction, const Served& served, Time& start);
  void wait_for_copies(const Instruction& instruction);

  const Program& program_;
  const Gpu& gpu_;
  int registers_;
  std::vector<Time> ready_;
  Time clock_, floor_, last_miss_;
  std::array<Time, 2> last_store_;  ///< To global and to shared memory.
  std::deque<InFlight> loads_;
  int load_registers_ = 0, free_registers_ = 0;
  size_t most_loads_ = 0;
  const Block* last_block_ = nullptr;
  int repeats_ = 0;
  int warps_in_step_;
  double burst_lines_ = 0;  ///< Asked of L2 since the warp last had nothing in flight.
  std::vector<Time> copy_groups_;
  Time open_copies_;
  std::array<double, 3> total_{};
};

}  // namespace winnow::model
