// Runs one warp through a program, 32 lanes at a time, and tells an observer what it does.
#pragma once

#include "models/walk/coalescing.hpp"
#include "models/walk/extrapolation.hpp"
#include "models/walk/memory.hpp"

namespace winnow::model {

using BlockIndex = std::array<int64_t, 3>;

/// Is told what a walked warp does. In each call, `weight` is the number of executions that this one stands for.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void enter(int /*block*/, Mask /*active*/, double /*weight*/) {}
  /// `space` is never generic, and `exact` is whether the real kernel certainly makes this request.
  virtual void access(int /*instruction*/, Space /*space*/, const Request& /*request*/, bool /*exact*/,
                      double /*weight*/) {}
  virtual void enter_loop(int /*loop*/, double /*weight*/) {}
  /// Around the iterations that stand for `stretch` times as many.
  virtual void begin_window() {}
  virtual void end_window(double /*stretch*/) {}
};

/// What a walk had to guess.
struct Doubts {
  bool unknown_branch = false;
  bool unknown_address = false;
  bool cut_short = false;
};

class WarpWalker {
 public:
  WarpWalker(const Program& program, const Launch& launch, Memory& memory);

  /// Runs warp number `warp` of a block to its end, and returns how many instructions it issues, skipped iterations
  /// included.
  double walk(const BlockIndex& block, int warp, Detail detail, Observer& observer);
  const Doubts& doubts() const { return doubts_; }
  /// Instructions evaluated so far: the cost of the walks.
  int64_t steps() const { return steps_; }

 private:
  const Lanes& value(int operand) const;
  void set_special(const Register& special, const BlockIndex& block, int warp);
  void run_loop(int number);
  void run_block(int number);
  Mask guarded(int index, Mask active);
  void evaluate(const Instruction& instruction, Mask active);
  void write(const Instruction& instruction, size_t result, const Lanes& lanes, Mask active);
  void access(int index, Mask active);
  void move_data(const Instruction& instruction, Space space, const Request& request, Mask known);
  void take_places(const Instruction& instruction, Space space, const Request& request, Mask known);
  void store_operands(const Instruction& instruction, Space space, const Request& request, Mask known);
  void load_result(const Instruction& instruction, size_t result, Space space, const Request& request, Mask known);
  const TextureShape* texture_of(const Instruction& instruction, const Request& request) const;
  Mask fetch_texels(const Instruction& instruction, Request& request);
  void report_bulk(int index, const Request& starts);
  void report_matrix(int index, Space space, Request request);

  const Program& program_;
  const Launch& launch_;
  Memory& memory_;
  std::vector<Lanes> registers_;
  std::vector<const Register*> specials_;
  std::vector<Margin> margins_;
  std::vector<Mask> waiting_;    ///< The lanes at the start of each block.
  std::vector<int> iterations_;  ///< Of each loop, so far.
  std::array<Lanes, 4> scratch_;
  Lanes unknown_;
  Observer* observer_ = nullptr;
  Detail detail_ = Detail::full;
  Mask alive_ = 0;
  double weight_ = 1, work_ = 0;
  int64_t steps_ = 0, step_limit_ = 0;
  int block_ = 0;
  bool exact_ = true;  ///< Nothing has been guessed so far, so the real warp does the same.
  Doubts doubts_;
};

}  // namespace winnow::model
