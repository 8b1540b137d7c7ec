#include "verify/witness/arithmetic.hpp"

#include <cmath>

namespace winnow::witness {
namespace {

const Lanes kZeros{};
using Operands = std::array<const Lanes*, 4>;

bool holds(const Step& step, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return step.unordered || step.mode == Mode::is_nan;
  // clang-format off
  switch (step.mode) {
    case Mode::eq: return a == b;
    case Mode::ne: return a != b;
    case Mode::lt: return a < b;
    case Mode::le: return a <= b;
    case Mode::gt: return a > b;
    case Mode::ge: return a >= b;
    default: return step.mode == Mode::is_number;
  }
  // clang-format on
}

/// The first result holds a bare comparison. This joins it with the third operand, and gives its negation the same.
void finish_comparison(const Step& step, const Lanes& third, std::span<Lanes> results) {
  if (step.combine == Op::move && results.size() == 1) return;
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint64_t bare = results[0].bits[lane], other = (third.bits[lane] & 1) ^ step.last_negated;
    for (size_t i = 0; i < results.size(); ++i) {
      const uint64_t own = bare ^ i;
      results[i].bits[lane] = step.combine == Op::bit_and   ? own & other
                              : step.combine == Op::bit_or  ? own | other
                              : step.combine == Op::bit_xor ? own ^ other
                                                            : own;
    }
  }
}

/// A literal may have more bits than its type, and a register may hold two numbers.
Number part_of(const Lanes& lanes, int lane, int width, int index = 0) {
  return {lanes.bits[lane] >> (index * width) & low_bits(width), (lanes.symbolic >> lane & 1) != 0};
}

Number joined(const Number& low, const Number& high) {
  return {(low.bits & 0xFFFF) | (high.bits & 0xFFFF) << 16, low.symbolic || high.symbolic};
}

Number real_lane(const Step& step, Op op, Algebra algebra, const Operands& in, int lane) {
  const int width = bits_of(step.type);
  const auto half = [&](int index) {
    return compute_real(step, op, algebra, part_of(*in[0], lane, width, index), part_of(*in[1], lane, width, index),
                        part_of(*in[2], lane, width, index));
  };
  return step.paired ? joined(half(0), half(1)) : half(0);
}

void repack(const Step& step, std::span<const Lanes* const> operands, std::span<Lanes> results) {
  const int width = bits_of(step.type) / static_cast<int>(std::max(operands.size(), results.size()));
  for (int lane = 0; lane < kLanes; ++lane) {
    uint64_t whole = step.op == Op::pack || operands.empty() ? 0 : operands[0]->bits[lane];
    for (size_t i = 0; step.op == Op::pack && i < operands.size(); ++i)
      whole |= (operands[i]->bits[lane] & low_bits(width)) << (i * width);
    for (size_t i = 0; i < results.size(); ++i)
      results[i].bits[lane] = step.op == Op::pack ? whole : whole >> (i * width) & low_bits(width);
  }
}

void hash_operands(const Step& step, std::span<const Lanes* const> operands, std::span<Lanes> results) {
  const int width = std::max(bits_of(step.type), step.paired ? 32 : 0);
  const uint64_t kept = low_bits(std::max({32, width, bits_of(step.source)}));
  for (int lane = 0; lane < kLanes; ++lane) {
    uint64_t hash = step.flavour;
    for (const Lanes* operand : operands) hash = mixed(hash, operand->bits[lane] & kept);
    for (Lanes& result : results) result.bits[lane] = (hash = scrambled(hash)) & low_bits(width);
  }
  for (Lanes& result : results) result.symbolic = kAllLanes;
}

/// By how many bytes the step moves an operand up in its result, if it is one of the ways to pack numbers into a word.
uint64_t bytes_moved(const Step& step, std::span<const Lanes* const> operands, size_t index, int lane) {
  const auto known = [&](size_t other) {
    const Number number = operands[other]->at(lane);
    return number.symbolic ? 0 : number.bits & low_bits(32);
  };
  switch (step.op) {
    case Op::pack:
      return index * size_of(step.type) / operands.size();
    case Op::convert:
      return step.paired && index == 0 ? 2 : 0;
    case Op::shift_left:
      return index == 0 ? known(1) / 8 : 0;
    case Op::insert:
      return index == 0 ? known(2) / 8 : 0;
    case Op::multiply:
    case Op::mad:
      return index < 2 && !is_real(step.type) && known(1 - index) != 0 ? std::countr_zero(known(1 - index)) / 8 : 0;
    case Op::permute:
      for (uint64_t byte = 0; byte < 4; ++byte)
        if ((known(2) >> (4 * byte) & 15) == 4 * index) return byte;
      return 0;
    default:
      return 0;
  }
}

}  // namespace

void Arithmetic::compute(const Step& step, std::span<const Lanes* const> operands, Mask active,
                         std::span<Lanes> results) {
  Operands in = {&kZeros, &kZeros, &kZeros, &kZeros};
  std::copy_n(operands.begin(), std::min(operands.size(), in.size()), in.begin());
  Mask symbolic = 0, with_lineage = 0;
  Sources sources = 0;
  for (const Lanes* operand : operands) {
    symbolic |= operand->symbolic;
    with_lineage |= operand->with_lineage;
    sources |= (operand->symbolic & active) != 0 ? operand->sources : 0;
  }
  for (Lanes& result : results) {
    result.symbolic = symbolic;
    result.with_lineage = 0;
    result.sources = sources;
  }
  Lanes& out = results[0];

  // A choice is made as a branch would make it, so what it chooses stays as it is.
  if (step.op == Op::select) {
    for_lanes(active, [&](int lane) { out.set(lane, in[(in[2]->bits[lane] & 1) != 0 ? 0 : 1]->at(lane)); });
    return;
  }
  if (step.op == Op::pack || step.op == Op::unpack) {
    repack(step, operands, results);
  } else if (step.op == Op::opaque ||
             (is_real(step.type) && operands.size() > 2 && (step.op == Op::min || step.op == Op::max))) {
    hash_operands(step, operands, results);
  } else if (step.op == Op::convert && step.paired) {
    for_lanes(active, [&](int lane) {
      out.set(lane, joined(convert(step, algebra, in[1]->at(lane)), convert(step, algebra, in[0]->at(lane))));
    });
  } else if (step.op == Op::convert && !is_real(step.type) && !is_real(step.source) && !step.saturates) {
    for (int lane = 0; lane < kLanes; ++lane)
      out.bits[lane] = extended(extended(in[0]->bits[lane], step.source), step.type);
  } else if (step.op == Op::convert) {
    for_lanes(active, [&](int lane) { out.set(lane, convert(step, algebra, in[0]->at(lane))); });
  } else if (!is_real(step.type)) {
    compute_integers(step, in, results);
  } else if (step.op == Op::compare) {
    for_lanes(active, [&](int lane) {
      out.bits[lane] =
          holds(step, ordered_value(step.type, in[0]->at(lane)), ordered_value(step.type, in[1]->at(lane)));
    });
  } else {
    const Mask rest = active & ~compute_plain_floats(step, algebra, in, active, out);
    work += 4 + std::popcount(rest) / 2;
    for_lanes(rest, [&](int lane) { out.set(lane, real_lane(step, step.op, algebra, in, lane)); });
  }
  if (step.op == Op::compare) return finish_comparison(step, *in[2], results);

  const bool is_extremum = (step.op == Op::min || step.op == Op::max) && !step.paired;
  for_lanes(active & out.symbolic & (is_extremum ? kAllLanes : with_lineage), [&](int lane) {
    const auto operand = [&](size_t index) {
      Number number = in[index]->at(lane);
      number.bits &= low_bits(bits_of(step.type));
      return number;
    };
    uint64_t lineage = is_extremum ? extrema.join(operand(0), operand(1), step.op == Op::max) : 0;
    for (size_t i = 0; !is_extremum && i < operands.size(); ++i)
      lineage = extrema.add(lineage, operands[i]->at(lane).lineage, bytes_moved(step, operands, i, lane));
    for (Lanes& result : results) result.set(lane, {result.bits[lane], true, lineage});
  });
}

Number Arithmetic::combine(const Step& step, const Number& first, const Number& second) {
  const Step own{.op = step.combine, .type = step.type, .paired = step.paired};
  Lanes a{}, b{}, result{};
  a.set(0, first);
  b.set(0, second);
  compute(own, std::array<const Lanes*, 2>{&a, &b}, 1, {&result, 1});
  return result.at(0);
}

}  // namespace winnow::witness
