// Decides which iterations of a loop are walked, and how many iterations each stands for.
//
// The first two are walked as they are, since they differ from the rest. They show how each register moves, and so in
// which iteration the first lane leaves, or a branch in the body turns the other way. A window of consecutive
// iterations, halfway there, then stands for all up to that one, and the registers jump over the others. So a walk
// takes the same time at any problem size.
#pragma once

#include "models/walk/lanes.hpp"

namespace winnow::model {

/// How near a comparison in a loop is to changing: its left side minus its right side, in its last two executions.
struct Margin {
  std::array<int64_t, kLanes> latest, earlier;
  Mask known = 0;
  int executions = 0;
  void record(const Instruction& comparison, const Lanes& left, const Lanes& right);
};

struct LoopState {
  std::span<Lanes> registers;
  std::span<Margin> margins;
  Mask active;
  double work;  ///< Instructions so far, counting those that were skipped.
};

class Extrapolation {
 public:
  Extrapolation(const Program& program, const Loop& loop, Detail detail)
      : program_(program), loop_(loop), detail_(detail) {}

  /// Must be called before each iteration. Returns how many iterations this one stands for, which is 0 for one that
  /// only warms up or ends a stretch. It may move the registers ahead, past iterations that are skipped.
  double begin_iteration(const LoopState& state);
  int iterations() const { return iteration_; }
  /// False once a register that does not move steadily has been left behind by a jump.
  bool exact() const { return exact_; }

 private:
  struct Step {
    int64_t jump;
    double weight;
  };
  /// How a register that the loop carries changes between iterations. It is steady if its last two strides are equal.
  struct Motion {
    int slot;
    Lanes previous, stride;
    bool steady = false;
  };
  /// The iterations until a comparison comes out otherwise, for the first lane and for the last.
  struct Flips {
    int64_t first, last;
  };

  void observe(const LoopState& state);
  std::optional<Flips> flips_of(const Loop::LinearTest& test, const LoopState& state) const;
  int64_t iterations_alike(const LoopState& state, bool& all_exits_known) const;
  void plan(const LoopState& state);
  void jump(const LoopState& state, int64_t iterations);

  const Program& program_;
  const Loop& loop_;
  Detail detail_;
  std::vector<Motion> motions_;
  std::vector<Step> schedule_;  ///< The planned iterations, with the next one at the back.
  int iteration_ = 0;
  int observed_ = 0;         ///< Iterations that have been observed since the last planned one.
  int steady_mask_for_ = 0;  ///< Iterations since the active lanes last changed.
  Mask last_mask_ = 0;
  double work_so_far_ = 0;  ///< LoopState::work at the last observation,
  double last_work_ = 0;    ///< and what it had grown by since the one before.
  bool exact_ = true;
};

}  // namespace winnow::model
