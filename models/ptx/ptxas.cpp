// PTX is not what runs. These are the changes of ptxas that move a kernel's cost most.
#include <algorithm>
#include <bit>
#include <span>

#include "models/ptx/passes.hpp"

namespace winnow::model {
namespace {

/// ptxas predicates a branch around this many instructions or fewer.
constexpr double kLongestPredicated = 12;
constexpr int kWidestAccess = 16;
/// It unrolls a counted loop of one short block this many times, even where the compiler before it has.
constexpr int kUnrolling = 4;
constexpr double kLongestUnrolled = 48;

bool is_logic(Op op) { return op >= Op::bit_and && op <= Op::bit_not; }

bool is_fixed(const Program& program, int operand) {
  const Register::Kind kind = program.registers[operand].kind;
  return kind == Register::Kind::literal || kind == Register::Kind::address;
}

const Instruction* sole_writer(const Program& program, int operand) {
  const std::vector<int>& writers = program.registers[operand].writers;
  return writers.size() == 1 ? &program.instructions[writers[0]] : nullptr;
}

/// Whether one machine instruction does both: FFMA, IMAD, LEA, IADD3, LOP3, or a comparison with a predicate input.
bool fuses(const Program& program, const Instruction& first, const Instruction& second) {
  const bool sums = second.op == Op::add || second.op == Op::subtract;
  if (is_float(first.type)) return first.op == Op::multiply && sums && first.contracts && second.contracts;
  if (first.op == Op::convert) return second.op == Op::shift_left || second.op == Op::add;
  if (first.op == Op::compare) return false;
  if (is_logic(first.op)) return is_logic(second.op);
  const bool shifts = first.op == Op::shift_left && first.operands.size() == 2 && is_fixed(program, first.operands[1]);
  return sums && (first.op == Op::multiply || first.op == Op::multiply_wide || shifts ||
                  (first.op == Op::add && bits_of(first.type) == 32));
}

void fuse(Program& program) {
  std::vector<bool> absorbed(program.instructions.size());
  for (size_t i = 0; i < program.instructions.size(); ++i) {
    Instruction& instruction = program.instructions[i];
    const auto fixed_address = [&] {
      const Instruction* writer = sole_writer(program, instruction.operands[0]);
      return is_fixed(program, instruction.operands[0]) ||
             (writer && writer->op == Op::move && !writer->operands.empty() && is_fixed(program, writer->operands[0]));
    };
    // A constant at a known address is an operand of the instruction that uses it.
    if (instruction.op == Op::load && instruction.space == Space::constant && fixed_address()) instruction.cost = {};
    if (instruction.type == Type::predicate && is_logic(instruction.op)) instruction.cost = {};
    if (instruction.op == Op::branch && instruction.guard < 0) instruction.cost = {};
    if (instruction.results.size() != 1) continue;
    const Register& result = program.registers[instruction.results[0]];
    const bool reads_special = instruction.op == Op::move && !instruction.operands.empty() &&
                               program.registers[instruction.operands[0]].kind == Register::Kind::special;
    if (reads_special && !program.registers[instruction.operands[0]].name.starts_with("%n"))
      instruction.cost = {.issued = 1, .chain_pipe = Pipe::special, .chain = 1};
    if (result.writers.size() != 1 || result.readers.empty() || (absorbed[i] && instruction.op != Op::shift_left))
      continue;
    const auto takes_it = [&](int reader) {
      return !absorbed[reader] && fuses(program, instruction, program.instructions[reader]);
    };
    const bool repeatable = instruction.op == Op::multiply_wide || instruction.op == Op::shift_left;
    if ((result.readers.size() > 1 && !repeatable) || !std::ranges::all_of(result.readers, takes_it)) continue;
    for (const int reader : result.readers) {
      absorbed[reader] = true;
      if (instruction.op == Op::multiply_wide || instruction.op == Op::multiply)
        program.instructions[reader].cost = instruction.cost;
    }
    instruction.cost = {};
  }
}

/// For each register, how many low bits are provably zero.
std::vector<int> find_alignments(const Program& program) {
  constexpr int kAll = 16;
  std::vector<int> zeros(program.registers.size(), kAll);
  for (size_t i = 0; const Register& known : program.registers) {
    const uint64_t value = known.kind == Register::Kind::address ? program.variables[known.value].offset : known.value;
    zeros[i++] = known.kind == Register::Kind::special ? 0 : std::min(kAll, std::countr_zero(value));
  }
  const auto of = [&](const Instruction& instruction) {
    const auto at = [&](size_t operand) {
      return operand < instruction.operands.size() ? zeros[instruction.operands[operand]] : 0;
    };
    const bool literal = instruction.operands.size() > 1 && is_fixed(program, instruction.operands[1]);
    switch (is_float(instruction.type) ? Op::opaque : instruction.op) {
      case Op::move:
      case Op::convert:
      case Op::to_generic:
      case Op::from_generic:
        return at(0);
      case Op::add:
      case Op::subtract:
      case Op::bit_or:
      case Op::bit_xor:
      case Op::select:
        return std::min(at(0), at(1));
      case Op::multiply:
      case Op::multiply_wide:
        return at(0) + at(1);
      case Op::mad:
      case Op::mad_wide:
        return std::min(at(0) + at(1), at(2));
      case Op::shift_left:
        return at(0) + (literal ? static_cast<int>(program.registers[instruction.operands[1]].value % 64) : 0);
      case Op::bit_and:
        return std::max(at(0), at(1));
      default:
        return 0;
    }
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction& instruction : program.instructions)
      for (const int result : instruction.results) {
        changed = changed || of(instruction) < zeros[result];
        zeros[result] = std::min(zeros[result], of(instruction));
      }
  }
  return zeros;
}

void merge_group(const std::vector<Instruction*>& group, int alignment) {
  for (int width = std::min(kWidestAccess, alignment); width >= 8; width /= 2) {
    std::map<int64_t, std::vector<Instruction*>> chunks;
    for (Instruction* access : group)
      if (!access->merged && access->merged_width == 0 && access->width < width)
        chunks[access->offset & -width].push_back(access);
    for (const auto& [offset, parts] : chunks) {
      std::map<int64_t, int> covered;
      for (const Instruction* part : parts) covered[part->offset] = part->width;
      int bytes = 0;
      for (const auto& [at, size] : covered) bytes += size;
      // A load may fetch a word that nothing uses; a store cannot write one.
      if (parts.front()->op == Op::load ? 2 * bytes <= width : bytes < width) continue;
      for (Instruction* part : parts) part->merged = true;
      Instruction& leader = parts.front()->op == Op::load ? *parts.front() : *parts.back();
      for (Instruction* part : parts) part->cost.issued = part == &leader ? 1 : 0;
      leader.merged = false;
      leader.merged_width = width;
      leader.merged_offset = offset;
    }
  }
}

void merge_shared_accesses(Program& program) {
  const std::vector<int> zeros = find_alignments(program);
  for (const Block& block : program.blocks) {
    std::map<int, std::vector<Instruction*>> groups;
    Op kind = Op::load;
    const auto flush = [&] {
      for (const auto& [base, group] : groups) merge_group(group, 1 << zeros[base]);
      groups.clear();
    };
    for (int i = block.begin; i < block.end; ++i) {
      Instruction& instruction = program.instructions[i];
      const bool shared = accesses_memory(instruction) && instruction.space == Space::shared;
      const bool rebases =
          std::ranges::any_of(instruction.results, [&](int result) { return groups.contains(result); });
      if (instruction.op == Op::barrier || (shared && instruction.op != kind) || rebases) flush();
      if (!shared) continue;
      kind = instruction.op;
      if ((kind == Op::load || kind == Op::store) && instruction.guard < 0 && !instruction.is_volatile &&
          instruction.width >= 4)
        groups[instruction.operands[0]].push_back(&instruction);
    }
    flush();
  }
}

void total_blocks(Program& program) {
  for (Block& block : program.blocks) {
    block.issued = 0;
    for (int i = block.begin; i < block.end; ++i) block.issued += program.instructions[i].cost.issued;
  }
}

/// `if (p) { a few instructions }` becomes those instructions under a predicate.
void predicate_short_branches(Program& program) {
  std::vector<int> entries(program.blocks.size());
  for (const Block& block : program.blocks) {
    if (block.next >= 0) ++entries[block.next];
    if (const int target = program.instructions[block.end - 1].target; target >= 0) ++entries[target];
  }
  for (const Block& block : program.blocks) {
    Instruction& branch = program.instructions[block.end - 1];
    if (branch.op != Op::branch || block.next < 0) continue;
    Block& body = program.blocks[block.next];
    const int join = body.next >= 0 ? body.next : program.instructions[body.end - 1].target;
    const bool branches = body.next >= 0 && program.instructions[body.end - 1].op == Op::branch;
    if (join != branch.target || branches || entries[block.next] != 1 || entries[join] != 2 ||
        body.issued > kLongestPredicated)
      continue;
    body.predicated = program.blocks[join].predicated = true;
    branch.cost = {};
  }
}

void unroll_short_loops(Program& program) {
  for (const Loop& loop : std::span(program.loops).subspan(1)) {
    Block& body = program.blocks[loop.header];
    const auto forbids = [](const Instruction& instruction) {
      return instruction.no_unroll || instruction.op == Op::barrier;
    };
    const auto code = std::span(program.instructions).subspan(body.begin, body.end - body.begin);
    if (loop.items.size() == 1 && body.issued <= kLongestUnrolled && std::ranges::none_of(code, forbids))
      body.unrolled = kUnrolling;
  }
}

}  // namespace

void imitate_ptxas(Program& program) {
  fuse(program);
  merge_shared_accesses(program);
  total_blocks(program);
  predicate_short_branches(program);
  total_blocks(program);
  unroll_short_loops(program);
  for (const Block& block : program.blocks)
    for (int loop = block.loop; loop >= 0; loop = program.loops[loop].parent)
      program.loops[loop].issued += block.issued;
}

}  // namespace winnow::model
