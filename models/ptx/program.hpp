// One kernel, decoded for the walk: calls inlined, every operand a register, blocks nested in their loops.
#pragma once

#include <optional>
#include <set>

#include "models/sass/code.hpp"

namespace winnow::model {

// clang-format off
enum class Op : uint8_t {
  move, add, subtract, multiply, multiply_high, multiply_wide, mad, mad_high, mad_wide, divide, remainder,
  min, max, abs, negate, bit_and, bit_or, bit_xor, bit_not, lop3, shift_left, shift_right, funnel_left, funnel_right,
  extract, insert, permute, count_ones, count_leading, reverse, compare, select, convert, pack, unpack, copy_sign,
  sqrt, rsqrt, reciprocal, sin, cos, exp2, log2, tanh, to_generic, from_generic, shuffle, vote, active_mask,
  load, store, atomic, async_copy, async_commit, async_wait, matrix_load, matrix_store, barrier, branch, exit,
  opaque,  ///< Its cost is known and its result is not.
};
enum class Type : uint8_t { none, predicate, u8, s8, u16, s16, u32, s32, u64, s64, f16, f32, f64 };
/// The variants of a comparison, a rounding, a shuffle and a vote.
enum class Mode : uint8_t {
  none, eq, ne, lt, le, gt, ge, is_number, is_nan, nearest, toward_zero, down, up, butterfly, index, all, any, ballot,
};
// clang-format on

int bits_of(Type type);
inline bool is_float(Type type) { return type >= Type::f16; }
inline bool is_signed(Type type) {
  return type == Type::s8 || type == Type::s16 || type == Type::s32 || type == Type::s64;
}

/// How much of a warp's work a walk evaluates. Each level includes the ones before it: `control` follows branches,
/// `footprint` adds the addresses in global memory, and `full` those in all other memory. No walk reaches `never`.
enum class Detail : uint8_t { control, footprint, full, never };
inline constexpr size_t kDetails = 3;

struct Instruction {
  Op op = Op::opaque;
  Type type = Type::none;
  Type source_type = Type::none;
  Mode mode = Mode::none;
  Op combine = Op::move;  ///< How a comparison joins its third operand; which operation an atomic does.
  Space space = Space::generic;
  bool guard_negated = false;
  bool last_negated = false;  ///< Its last operand is written with `!`.
  bool saturates = false;
  bool read_only = false;  ///< No store can change what it loads.
  bool bypasses_l1 = false;
  bool is_volatile = false;
  bool merged = false;                  ///< ptxas has folded this access into a wider one, or into registers.
  bool overwrites = false;              ///< Lanes that are masked off never read its results.
  Detail value_needed = Detail::never;  ///< From which level on its results are evaluated.
  Detail observed = Detail::never;      ///< From which level on its branch or its addresses are counted.
  int guard = -1;                       ///< The register of its predicate, or -1.
  int width = 0;                        ///< Bytes for each lane; for a matrix, bytes of each row.
  int rows = 0;                         ///< Of a matrix.
  int coordinates = 0;   ///< Of a texture fetch. They follow the texture among the operands, and have `source_type`.
  bool is_bulk = false;  ///< A copy of as many consecutive bytes as its last operand says.
  int64_t offset = 0;
  int target = -1;       ///< A branch's block.
  int linear_test = -1;  ///< Its number among the comparisons whose outcome is extrapolated.
  int merged_width = 0;  ///< Of the wider access that this one leads.
  float products = 0;    ///< For the tensor cores, in multiply-adds of halves.
  std::vector<int> results;
  std::vector<int> operands;  ///< For an access, the address comes first.
  int block = 0;
  int ptx_line = 0;
  int first_copy = -1;  ///< If its function is inlined more than once: the same instruction in the first copy.
  SourceLine source;
};

inline bool accesses_memory(const Instruction& instruction) {
  const Op op = instruction.op;
  return op == Op::load || op == Op::store || op == Op::atomic || op == Op::async_copy || op == Op::matrix_load ||
         op == Op::matrix_store;
}

/// Whether it is an atomic addition that gives out places in a list, and that no branch depends on. The walk can stand
/// in for those. It cannot for one that hands out work, since how much a warp gets depends on all the others.
inline bool gives_out_places(const Instruction& instruction) {
  return instruction.op == Op::atomic && instruction.combine == Op::add && !is_float(instruction.type) &&
         instruction.value_needed > Detail::control && instruction.operands.size() > 1;
}

struct Register {
  enum class Kind : uint8_t { plain, literal, special, address };
  Kind kind = Kind::plain;
  uint64_t value = 0;  ///< The literal's bits, or the variable's number.
  std::string name;    ///< Of a special register.
  int bits = 32;
  int slot = -1;  ///< Its place among the registers that a walk evaluates.
  std::vector<int> writers, readers;
};

struct Variable {
  std::string name;
  Space space = Space::global;
  size_t size = 0;
  uint64_t offset = 0;  ///< In its space, for shared and local memory and parameters.
  std::string initial;
};

/// A basic block: the instructions from `begin` up to `end`.
struct Block {
  int begin = 0, end = 0;
  int next = -1;  ///< Where it falls through to.
  int loop = 0;
  int global_accesses = 0;
  std::array<std::vector<int>, kDetails> steps;  ///< The instructions that each level of detail runs.
  double issued = 0;                             ///< A rough size: its instructions, other than moves.
};

struct Loop {
  struct Item {
    int index;
    bool is_loop;
  };
  struct LinearTest {
    int instruction;
    std::vector<int> carried;  ///< The registers that it is a linear function of.
  };
  int header = 0;
  int parent = -1;
  std::vector<Item> items;   ///< Its blocks and inner loops. Each comes after all that can precede it in an iteration.
  std::vector<int> carried;  ///< Evaluated registers that one iteration leaves to the next.
  std::vector<LinearTest> linear_exits;   ///< The comparisons that can end it, and whose outcome can be extrapolated.
  std::vector<LinearTest> linear_guards;  ///< Likewise, those that choose a way within an iteration.
  bool has_other_exits = false;
  int way_out = -1;  ///< A block that follows it.
  int height = 0;    ///< How deep loops nest within it.
  double issued = 0;
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<Register> registers;
  std::vector<Variable> variables;
  std::vector<int> parameters;  ///< Their variables.
  std::vector<Block> blocks;
  std::vector<Loop> loops;  ///< Loop 0 is the kernel itself, which runs once.
  int slots = 0;
  int linear_tests = 0;
  bool runs_in_step = false;        ///< A barrier follows its global loads closely: in their own loop, or outside any.
  std::vector<Detail> slot_needed;  ///< For each Register::slot, the level from which it is evaluated.
  std::vector<int> slot_bits;       ///< For each, its width.
  std::map<int, std::string> files;
  MachineCode machine;
  std::set<std::string> unknown;  ///< Instructions and functions that the model does not know.

  /// Whether the block is in that loop, or in one that is nested in it.
  bool in_loop(int block, int loop) const;
};

/// Reads one kernel, and prepares it for walks. `cubin` is what ptxas made of `ptx`, with -lineinfo. Returns none if
/// the text has no such kernel.
std::optional<Program> load_program(std::string_view ptx, std::string_view cubin, std::string_view kernel);

}  // namespace winnow::model
