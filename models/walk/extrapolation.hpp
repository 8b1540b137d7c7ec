// Decides which iterations of a loop are walked, and how many iterations each stands for.
//
// The first two are walked as they are, since they differ from the rest. They show how each register moves, and so in
// which iteration the first lane leaves. A window of consecutive iterations then stands for all up to that one, and
// the registers jump there. So a walk takes the same time at any problem size.
#pragma once

#include "models/walk/lanes.hpp"

namespace winnow::model {

/// The left side of a comparison less its right side, in its last two executions.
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

  /// Called before each iteration, whose weight it returns. It may move the registers ahead.
  double begin_iteration(const LoopState& state);
  int iterations() const { return iteration_; }
  /// False once a register that does not move steadily has been left behind by a jump.
  bool exact() const { return exact_; }

 private:
  struct Step {
    int64_t jump;
    double weight;
  };
  struct Motion {
    int slot;
    Lanes previous, stride;
    bool steady = false;
  };

  void observe(const LoopState& state);
  std::optional<int64_t> iterations_until_exit(const LoopState& state, bool& all_exits_known) const;
  void plan(const LoopState& state);
  void jump(const LoopState& state, int64_t iterations);

  const Program& program_;
  const Loop& loop_;
  Detail detail_;
  std::vector<Motion> motions_;
  std::vector<Step> schedule_;  ///< Last first.
  int iteration_ = 0;
  int observed_ = 0;
  int steady_mask_for_ = 0;
  Mask last_mask_ = 0;
  std::array<double, 3> work_{};
  bool exact_ = true;
};

}  // namespace winnow::model
