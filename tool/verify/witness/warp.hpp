// One warp of a block. Its lanes part at branches, and the ones that are furthest behind always run first, so they
// meet again as soon as they can.
#pragma once

#include <deque>

#include "verify/witness/machine.hpp"

namespace winnow::witness {

/// What the warps of a block share.
struct Block {
  const Code& code;
  const Invocation& invocation;
  Run& run;
  int64_t work_limit = 0;
  bool looks_for_overflow = false;
  std::vector<Lanes> constants;  ///< The values of literals and addresses, by their slots.
  Sources integer_sources = 0;   ///< The regions that hold integers.
  std::array<int64_t, 3> index = {};
  Moment moment;
  bool busy = false;   ///< It has read a buffer, or changed one.
  size_t buffers = 0;  ///< How many of the first regions are the workload's buffers.
};

class Warp {
 public:
  explicit Warp(Block& block);

  /// Resets this to the start of the code, as warp `number` of the block.
  void start(int number);
  /// Runs until all lanes have ended, or wait at a barrier. Returns whether any waits.
  bool run();

  /// How many lanes wait at a barrier, and how many of them vote yes there.
  std::pair<int, int> barrier_votes() const;
  /// Lets the waiting lanes go on. The arguments are the sums of `barrier_votes` over the block.
  void pass_barrier(int voters, int in_favour);

 private:
  /// Lanes that are at the same step.
  struct Path {
    enum class State { running, waits_for_lanes, released, at_barrier };
    size_t next = 0;
    Mask lanes = 0;
    State state = State::running;
  };
  /// A word of an asynchronous copy, which has been read but not yet stored.
  struct Copy {
    Place to;
    int size = 0;
    Number value;
    uint16_t thread = 0;
  };

  // warp.cpp
  const Lanes& read(int id) const;
  void write(int id, const Lanes& value, Mask lanes);
  Path* next_path();
  void follow(Path path, size_t limit);
  Mask truth_of(int id, bool negated) const;
  Marks marks_of(int id, Mask lanes) const;
  Marks marks_of_operands(const Step& step, Mask lanes) const;
  void mark_results(const Step& step, Mask active);
  void calculate(const Step& step, Mask active);
  void note_branch(const Step& step, Mask lanes);
  void note_coverage(size_t comparison, Mask active);
  void make_known(Sources sources);

  // warp_collectives.cpp
  Mask members(const Step& step, Mask active) const;
  void shuffle(const Step& step, Mask active);
  void collective(const Step& step, Mask active);

  // warp_accesses.cpp
  Moment moment_of(int lane) const;
  Place locate(const Lanes& address, int lane, int64_t offset, Space space, int size, bool writes);
  void load(const Step& step, Mask active);
  void store(const Step& step, Mask active);
  void atomic(const Step& step, Mask active);
  void start_copy(const Step& step, Mask active);
  void finish_copies(size_t groups_left);

  Block& block_;
  std::vector<Lanes> registers_, results_;
  std::vector<const Lanes*> operands_;
  std::vector<Path> paths_;
  std::deque<std::vector<Copy>> copies_;  ///< By group. The last one is still open.
  int number_ = 0;
  uint32_t synced_ = 0;
  int symbolic_branches_ = 0;
};

}  // namespace winnow::witness
