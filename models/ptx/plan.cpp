// A walk evaluates only what decides a branch or an address: for most kernels, no floating-point arithmetic at all.
#include <algorithm>

#include "models/ptx/passes.hpp"

namespace winnow::model {
namespace {

class Planner {
 public:
  explicit Planner(Program& program)
      : program_(program), code_(program.instructions), needed_(program.registers.size(), Detail::never) {}

  void run() {
    for (const Detail detail : {Detail::control, Detail::footprint, Detail::full}) {
      for (const Instruction& instruction : code_)
        if (observed_at(instruction) == detail)
          need_inputs(instruction, detail, instruction.op == Op::matrix_load || instruction.op == Op::matrix_store);
      propagate(detail);
    }
    for (size_t i = 0; i < needed_.size(); ++i)
      if (needed_[i] != Detail::never) {
        program_.registers[i].slot = program_.slots++;
        program_.slot_needed.push_back(needed_[i]);
        program_.slot_bits.push_back(program_.registers[i].bits);
      }
    for (int i = 0; i < static_cast<int>(code_.size()); ++i) place(i);
    for (const Register& value : program_.registers) note_carried(value);
    for (int b = 0; b < static_cast<int>(program_.blocks.size()); ++b) note_branch(b);
    note_barriers();
  }

 private:
  static Detail observed_at(const Instruction& instruction) {
    if (instruction.op == Op::branch || instruction.op == Op::exit) return Detail::control;
    // A constant that has become an operand still comes through its cache.
    if (instruction.op == Op::load && instruction.space == Space::constant) return Detail::full;
    if (!accesses_memory(instruction) || instruction.merged || instruction.space == Space::parameter)
      return Detail::never;
    return instruction.space == Space::global || instruction.space == Space::generic ? Detail::footprint : Detail::full;
  }

  void note_barriers() {
    std::vector<bool> loads(program_.loops.size()), waits(program_.loops.size());
    for (const Instruction& instruction : code_) {
      const int loop = program_.blocks[instruction.block].loop;
      if (instruction.op == Op::barrier) waits[loop] = true;
      if (instruction.observed == Detail::footprint && instruction.op != Op::store && instruction.op != Op::atomic)
        loads[loop] = true;
    }
    for (size_t loop = 0; loop < loads.size(); ++loop)
      program_.runs_in_step = program_.runs_in_step || (loads[loop] && waits[loop]);
  }

  void need(int operand, Detail detail) {
    if (operand < 0 || needed_[operand] <= detail) return;
    needed_[operand] = detail;
    pending_.push_back(operand);
  }

  void need_inputs(const Instruction& instruction, Detail detail, bool with_last) {
    need(instruction.guard, detail);
    if (instruction.operands.empty()) return;
    need(instruction.operands.front(), detail);
    if (with_last && instruction.mode != Mode::index) need(instruction.operands.back(), detail);
    if (instruction.coordinates > 0 || instruction.is_bulk)
      for (const int operand : instruction.operands) need(operand, detail);
  }

  void need_value(Instruction& instruction, Detail detail) {
    if (instruction.value_needed <= detail) return;
    instruction.value_needed = detail;
    need_inputs(instruction, detail, false);
    if (instruction.op != Op::opaque && (instruction.op != Op::atomic || gives_out_places(instruction)))
      for (const int operand : instruction.operands) need(operand, detail);
    // A value that comes back from shared or local memory needs what was stored there.
    const bool staged =
        instruction.op == Op::load && (instruction.space == Space::shared || instruction.space == Space::local);
    if (staged && staged_.insert({instruction.space, detail}).second)
      for (Instruction& store : code_)
        if (store.op == Op::store && store.space == instruction.space) need_value(store, detail);
  }

  void propagate(Detail detail) {
    while (!pending_.empty()) {
      const int operand = pending_.back();
      pending_.pop_back();
      for (const int writer : program_.registers[operand].writers) need_value(code_[writer], detail);
    }
  }

  /// Whether the register never outlives the block that writes it.
  bool is_temporary(const Register& value) const {
    if (value.writers.size() != 1) return false;
    const int writer = value.writers[0];
    return std::ranges::all_of(
        value.readers, [&](int reader) { return reader > writer && code_[reader].block == code_[writer].block; });
  }

  /// Adds the instruction to its block's steps, at each level of detail that needs it.
  void place(int index) {
    Instruction& instruction = code_[index];
    Block& block = program_.blocks[code_[index].block];
    const auto other_lanes_never_read = [&](int result) {
      const Register& value = program_.registers[result];
      return is_temporary(value) || (value.writers.size() == 1 && block.loop == 0);
    };
    instruction.overwrites = instruction.guard < 0 && std::ranges::all_of(instruction.results, other_lanes_never_read);
    instruction.observed = observed_at(instruction);
    block.global_accesses += instruction.observed == Detail::footprint && instruction.op != Op::atomic ? 1 : 0;
    const Detail first = std::min(instruction.value_needed, instruction.observed);
    for (size_t detail = static_cast<size_t>(first); detail < kDetails; ++detail) block.steps[detail].push_back(index);
  }

  bool written_in(const Register& value, int loop) const {
    return std::ranges::any_of(value.writers, [&](int writer) { return program_.in_loop(code_[writer].block, loop); });
  }

  /// It has a value when the loop starts, and the loop changes it.
  bool is_carried(const Register& value, int loop) const {
    const auto outside = [&](int writer) { return !program_.in_loop(code_[writer].block, loop); };
    return written_in(value, loop) && std::ranges::any_of(value.writers, outside);
  }

  void note_carried(const Register& value) {
    for (int loop = 1; value.slot >= 0 && value.writers.size() > 1 && loop < std::ssize(program_.loops); ++loop)
      if (is_carried(value, loop)) program_.loops[loop].carried.push_back(value.slot);
  }

  /// Whether the value is a linear function of carried registers, which it adds to `carried`. Each instruction that it
  /// looks at costs one of `patience`, and the answer is no once that runs out.
  bool is_linear(int operand, int loop, std::vector<int>& carried, int& patience) const {
    const Register& value = program_.registers[operand];
    if (!written_in(value, loop)) return true;
    if (is_carried(value, loop)) {
      carried.push_back(value.slot);
      return true;
    }
    const Instruction& writer = code_[value.writers[0]];
    if (value.writers.size() != 1 || is_float(writer.type) || is_float(writer.source_type) || --patience < 0)
      return false;
    const bool scales = writer.op == Op::multiply || writer.op == Op::multiply_wide || writer.op == Op::mad ||
                        writer.op == Op::mad_wide || writer.op == Op::shift_left;
    const auto changes = [&](size_t i) {
      return i < writer.operands.size() && written_in(program_.registers[writer.operands[i]], loop);
    };
    if (scales && changes(1) && (changes(0) || writer.op == Op::shift_left)) return false;
    const bool reloads = writer.op == Op::load && !changes(0) && !writer.is_volatile;
    if (!scales && !reloads && writer.op != Op::move && writer.op != Op::add && writer.op != Op::subtract &&
        writer.op != Op::convert)
      return false;
    return std::ranges::all_of(writer.operands, [&](int inner) { return is_linear(inner, loop, carried, patience); });
  }

  /// Adds the linear comparisons that the predicate is made of to `tests`, and returns whether it has no other part.
  bool note_tests(int predicate, int loop, std::vector<Loop::LinearTest>& tests, int& patience) {
    const Register& value = program_.registers[predicate];
    if (!written_in(value, loop)) return true;
    Instruction& writer = code_[value.writers[0]];
    if (value.writers.size() != 1 || --patience <= 0) return false;
    if (writer.type == Type::predicate) {
      bool all = true;
      for (const int operand : writer.operands) all = note_tests(operand, loop, tests, patience) && all;
      return all;
    }
    Loop::LinearTest test{value.writers[0], {}};
    const auto linear = [&](int operand) { return is_linear(operand, loop, test.carried, patience); };
    const bool once_an_iteration = program_.blocks[writer.block].loop == loop;
    if (!once_an_iteration || writer.op != Op::compare || is_float(writer.type) || writer.operands.size() != 2 ||
        !std::ranges::all_of(writer.operands, linear))
      return false;
    if (writer.linear_test < 0) writer.linear_test = program_.linear_tests++;
    tests.push_back(std::move(test));
    return true;
  }

  void note_branch(int number) {
    constexpr int kPatience = 256;
    const Block& block = program_.blocks[number];
    const Instruction& last = code_[block.end - 1];
    if (last.guard < 0 || (last.op != Op::branch && last.op != Op::exit)) return;
    for (int around = block.loop; around > 0; around = program_.loops[around].parent) {
      Loop& loop = program_.loops[around];
      const auto leaves = [&](int next) { return next < 0 || !program_.in_loop(next, around); };
      int patience = kPatience;
      if (leaves(last.target) || leaves(block.next))
        loop.has_other_exits = !note_tests(last.guard, around, loop.linear_exits, patience) || loop.has_other_exits;
      else if (around == block.loop)
        note_tests(last.guard, around, loop.linear_guards, patience);
    }
  }

  Program& program_;
  std::vector<Instruction>& code_;
  std::vector<Detail> needed_;
  std::vector<int> pending_;
  std::set<std::pair<Space, Detail>> staged_;
};

}  // namespace

void plan_walks(Program& program) { Planner(program).run(); }

}  // namespace winnow::model
