#include "models/walk/lanes.hpp"

#include <algorithm>
#include <cmath>

namespace winnow::model {
namespace {

using Operands = std::array<const Lanes*, 4>;

template <class T>
T as(uint64_t bits) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else
    return static_cast<T>(bits);
}

template <class T>
uint64_t bits(T value) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(value);
  else if constexpr (std::is_same_v<T, bool>)
    return value ? 1 : 0;
  else
    return static_cast<std::make_unsigned_t<T>>(value);
}

/// Applies `f` to the bits of the first `Count` operands, once if all are uniform.
template <size_t Count, class F>
void each(const Operands& in, Lanes& out, const F& f) {
  out.known = kAllLanes;
  out.uniform = true;
  for (size_t i = 0; i < Count; ++i) {
    out.known &= in[i]->known;
    out.uniform = out.uniform && in[i]->uniform;
  }
  [&]<size_t... I>(std::index_sequence<I...>) {
    if (out.uniform) {
      out.values[0] = f(in[I]->values[0]...);
      return;
    }
    std::array<std::array<uint64_t, kLanes>, Count> spread;
    std::array<const uint64_t*, Count> rows;
    for (size_t i = 0; i < Count; ++i) {
      if (in[i]->uniform) spread[i].fill(in[i]->values[0]);
      rows[i] = in[i]->uniform ? spread[i].data() : in[i]->values.data();
    }
    uint64_t* __restrict result = out.values.data();
    for (int lane = 0; lane < kLanes; ++lane) result[lane] = f(rows[I][lane]...);
  }(std::make_index_sequence<Count>());
}

template <class T>
void compare(const Instruction& instruction, const Operands& in, Lanes& out) {
  const auto test = [&](auto holds) {
    each<2>(in, out, [&](uint64_t a, uint64_t b) { return bits(holds(as<T>(a), as<T>(b))); });
  };
  switch (instruction.mode) {
    case Mode::eq:
      return test(std::equal_to<T>());
    case Mode::ne:
      return test(std::not_equal_to<T>());
    case Mode::lt:
      return test(std::less<T>());
    case Mode::le:
      return test(std::less_equal<T>());
    case Mode::gt:
      return test(std::greater<T>());
    case Mode::ge:
      return test(std::greater_equal<T>());
    default:
      return test([&](T a, T b) { return (std::isnan(a) || std::isnan(b)) == (instruction.mode == Mode::is_nan); });
  }
}

template <class T>
void compute_real(const Instruction& instruction, const Operands& in, Lanes& out) {
  const auto unary = [&](auto f) { each<1>(in, out, [&](uint64_t a) { return bits<T>(f(as<T>(a))); }); };
  const auto binary = [&](auto f) {
    each<2>(in, out, [&](uint64_t a, uint64_t b) { return bits<T>(f(as<T>(a), as<T>(b))); });
  };
  switch (instruction.op) {
    case Op::add:
      return binary(std::plus<T>());
    case Op::subtract:
      return binary(std::minus<T>());
    case Op::multiply:
      return binary(std::multiplies<T>());
    case Op::divide:
      return binary(std::divides<T>());
    case Op::mad:
      return each<3>(in, out, [](uint64_t a, uint64_t b, uint64_t c) {
        return bits(static_cast<T>(double{as<T>(a)} * as<T>(b) + as<T>(c)));
      });
    case Op::min:
      return binary([](T a, T b) { return std::fmin(a, b); });
    case Op::max:
      return binary([](T a, T b) { return std::fmax(a, b); });
    case Op::copy_sign:
      return binary([](T a, T b) { return std::copysign(b, a); });
    case Op::abs:
      return unary([](T a) { return std::abs(a); });
    case Op::negate:
      return unary(std::negate<T>());
    case Op::sqrt:
      return unary([](T a) { return std::sqrt(a); });
    case Op::rsqrt:
      return unary([](T a) { return 1 / std::sqrt(a); });
    case Op::reciprocal:
      return unary([](T a) { return 1 / a; });
    case Op::sin:
      return unary([](T a) { return std::sin(a); });
    case Op::cos:
      return unary([](T a) { return std::cos(a); });
    case Op::exp2:
      return unary([](T a) { return std::exp2(a); });
    case Op::log2:
      return unary([](T a) { return std::log2(a); });
    case Op::tanh:
      return unary([](T a) { return std::tanh(a); });
    case Op::compare:
      return compare<T>(instruction, in, out);
    default:
      out.forget();
  }
}

template <class T>
uint64_t extract_field(uint64_t value, uint64_t position, uint64_t length) {
  constexpr uint64_t kBits = 8 * sizeof(T);
  position = std::min(position & 0xFF, kBits);
  length = std::min(length & 0xFF, kBits - position);
  if (length == 0) return 0;
  const uint64_t field = value >> position << (64 - length);
  return bits(static_cast<T>(std::is_signed_v<T> ? static_cast<uint64_t>(static_cast<int64_t>(field) >> (64 - length))
                                                 : field >> (64 - length)));
}

uint64_t insert_field(uint64_t field, uint64_t base, uint64_t position, uint64_t length) {
  if (position >= 64) return base;
  const uint64_t mask = (length >= 64 ? ~uint64_t{0} : (uint64_t{1} << length) - 1) << position;
  return (base & ~mask) | (field << position & mask);
}

uint64_t permute_bytes(uint64_t low, uint64_t high, uint64_t selectors) {
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const uint64_t byte = (high << 32 | (low & 0xFFFFFFFF)) >> (8 * (selectors & 7)) & 0xFF;
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xFF : byte) << (8 * i);
  }
  return result;
}

uint64_t truth_table(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (int row = 0; row < 8; ++row)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result & 0xFFFFFFFF;
}

template <class T>
void compute_integer(const Instruction& instruction, const Operands& in, Lanes& out) {
  using U = uint64_t;
  constexpr U kBits = 8 * sizeof(T), kMask = ~U{0} >> (64 - kBits), kWideMask = kBits >= 32 ? ~U{0} : 0xFFFFFFFF;
  const auto extended = [](U a) { return static_cast<U>(as<T>(a)); };
  const auto high = [](U a, U b) {
    return static_cast<U>(static_cast<__uint128_t>(as<T>(a)) * static_cast<__uint128_t>(as<T>(b)) >> kBits);
  };
  const auto divisible = [](U b) { return as<T>(b) != 0 && !(std::is_signed_v<T> && as<T>(b) == static_cast<T>(-1)); };
  const auto funnel = [&](U amount) { return instruction.saturates ? std::min<U>(amount, 32) : amount & 31; };
  switch (instruction.op) {
    case Op::add:
      return each<2>(in, out, [](U a, U b) { return (a + b) & kMask; });
    case Op::subtract:
      return each<2>(in, out, [](U a, U b) { return (a - b) & kMask; });
    case Op::multiply:
      return each<2>(in, out, [](U a, U b) { return (a & kMask) * (b & kMask) & kMask; });
    case Op::mad:
      return each<3>(in, out, [](U a, U b, U c) { return ((a & kMask) * (b & kMask) + c) & kMask; });
    case Op::multiply_wide:
      return each<2>(in, out, [&](U a, U b) { return extended(a) * extended(b) & kWideMask; });
    case Op::mad_wide:
      return each<3>(in, out, [&](U a, U b, U c) { return (extended(a) * extended(b) + c) & kWideMask; });
    case Op::multiply_high:
      return each<2>(in, out, [&](U a, U b) { return high(a, b) & kMask; });
    case Op::mad_high:
      return each<3>(in, out, [&](U a, U b, U c) { return (high(a, b) + c) & kMask; });
    case Op::divide:
      return each<2>(in, out, [&](U a, U b) { return divisible(b) ? bits<T>(as<T>(a) / as<T>(b)) : (0 - a) & kMask; });
    case Op::remainder:
      return each<2>(in, out, [&](U a, U b) { return divisible(b) ? bits<T>(as<T>(a) % as<T>(b)) : 0; });
    case Op::min:
      return each<2>(in, out, [](U a, U b) { return bits(std::min(as<T>(a), as<T>(b))); });
    case Op::max:
      return each<2>(in, out, [](U a, U b) { return bits(std::max(as<T>(a), as<T>(b))); });
    case Op::abs:
      return each<1>(in, out, [](U a) { return (a >> (kBits - 1) & 1 ? 0 - a : a) & kMask; });
    case Op::negate:
      return each<1>(in, out, [](U a) { return (0 - a) & kMask; });
    case Op::bit_and:
      return each<2>(in, out, [](U a, U b) { return a & b & kMask; });
    case Op::bit_or:
      return each<2>(in, out, [](U a, U b) { return (a | b) & kMask; });
    case Op::bit_xor:
      return each<2>(in, out, [](U a, U b) { return (a ^ b) & kMask; });
    case Op::bit_not:
      return each<1>(in, out, [](U a) { return ~a & kMask; });
    case Op::lop3:
      return each<4>(in, out, truth_table);
    case Op::shift_left:
      return each<2>(in, out, [](U a, U b) { return b >= kBits ? 0 : a << b & kMask; });
    case Op::shift_right:
      return each<2>(in, out, [](U a, U b) {
        return b >= kBits && !std::is_signed_v<T> ? 0 : bits<T>(as<T>(a) >> std::min(b, kBits - 1));
      });
    case Op::funnel_left:
      return each<3>(in, out, [&](U a, U b, U c) { return (b << 32 | (a & 0xFFFFFFFF)) << funnel(c) >> 32; });
    case Op::funnel_right:
      return each<3>(in, out, [&](U a, U b, U c) { return (b << 32 | (a & 0xFFFFFFFF)) >> funnel(c) & 0xFFFFFFFF; });
    case Op::extract:
      return each<3>(in, out, extract_field<T>);
    case Op::insert:
      return each<4>(in, out, [](U a, U b, U c, U d) { return insert_field(a, b, c & 0xFF, d & 0xFF) & kMask; });
    case Op::permute:
      return each<3>(in, out, permute_bytes);
    case Op::count_ones:
      return each<1>(in, out, [](U a) -> U { return std::popcount(a & kMask); });
    case Op::count_leading:
      return each<1>(in, out, [](U a) { return std::countl_zero(a & kMask) - (64 - kBits); });
    case Op::reverse:
      return each<1>(in, out, [](U a) {
        U reversed = 0;
        for (U i = 0; i < kBits; ++i) reversed |= (a >> i & 1) << (kBits - 1 - i);
        return reversed;
      });
    case Op::compare:
      return compare<T>(instruction, in, out);
    default:
      out.forget();
  }
}

uint64_t truncated(uint64_t value, int width) { return value & ~uint64_t{0} >> (64 - width); }

uint64_t convert(const Instruction& instruction, uint64_t value) {
  const Type to = instruction.type, from = instruction.source_type;
  if (!is_float(from)) value = is_signed(from) ? sign_extended(value, bits_of(from)) : truncated(value, bits_of(from));
  // A result narrower than its register fills the register.
  if (!is_float(from) && !is_float(to))
    return is_signed(to) ? truncated(sign_extended(value, bits_of(to)), std::max(32, bits_of(to)))
                         : truncated(value, bits_of(to));
  double real = from == Type::f32   ? as<float>(value)
                : from == Type::f64 ? as<double>(value)
                : is_signed(from)   ? static_cast<double>(as<int64_t>(value))
                                    : static_cast<double>(value);
  if (instruction.mode == Mode::nearest) real = std::nearbyint(real);
  if (instruction.mode == Mode::toward_zero) real = std::trunc(real);
  if (instruction.mode == Mode::down) real = std::floor(real);
  if (instruction.mode == Mode::up) real = std::ceil(real);
  if (is_float(to) && instruction.saturates) real = std::fmin(std::fmax(real, 0.0), 1.0);
  if (is_float(to)) return to == Type::f32 ? bits(static_cast<float>(real)) : bits(real);
  const double limit = std::ldexp(1.0, std::min(62, bits_of(to) - (is_signed(to) ? 1 : 0)));
  return std::isnan(real)
             ? 0
             : truncated(static_cast<int64_t>(std::clamp(real, is_signed(to) ? -limit : 0, limit - 1)), bits_of(to));
}

/// A known operand can decide `and` and `or` alone.
void combine_predicates(Op op, const Lanes& a, const Lanes& b, bool negate_b, Lanes& out) {
  const Mask x = a.truth(), y = negate_b ? ~b.truth() : b.truth();
  const Mask result = op == Op::bit_and ? x & y : op == Op::bit_or ? x | y : x ^ y;
  const Mask deciding = op == Op::bit_and  ? (a.known & ~x) | (b.known & ~y)
                        : op == Op::bit_or ? (a.known & x) | (b.known & y)
                                           : 0;
  out.known = (a.known & b.known) | deciding;
  out.uniform = result == 0 || result == kAllLanes;
  for (int lane = 0; lane < kLanes; ++lane) out.values[lane] = result >> lane & 1;
}

void shuffle(const Instruction& instruction, const Operands& in, Lanes& out, Lanes& in_range) {
  out.uniform = in_range.uniform = false;
  out.known = 0;
  in_range.known = in[1]->known;
  for (int lane = 0; lane < kLanes; ++lane) {
    const int amount = static_cast<int>((*in[1])[lane] & 31), segment = static_cast<int>((*in[2])[lane] >> 8 & 31);
    const int bound = (lane & segment) | (static_cast<int>((*in[2])[lane] & 31) & ~segment);
    int from = (lane & segment) | (amount & ~segment);
    if (instruction.mode != Mode::index)
      from = instruction.mode == Mode::up     ? lane - amount
             : instruction.mode == Mode::down ? lane + amount
                                              : lane ^ amount;
    in_range.values[lane] = (instruction.mode == Mode::up ? from >= bound : from <= bound) ? 1 : 0;
    if (in_range.values[lane] == 0) from = lane;
    out.values[lane] = (*in[0])[from];
    out.known |= (in[0]->known >> from & in[1]->known >> lane & 1) << lane;
  }
}

void compute_by_type(const Instruction& instruction, const Operands& in, Lanes& out) {
  switch (instruction.type) {
    case Type::u16:
      return compute_integer<uint16_t>(instruction, in, out);
    case Type::s16:
      return compute_integer<int16_t>(instruction, in, out);
    case Type::u32:
      return compute_integer<uint32_t>(instruction, in, out);
    case Type::s32:
      return compute_integer<int32_t>(instruction, in, out);
    case Type::u64:
      return compute_integer<uint64_t>(instruction, in, out);
    case Type::s64:
      return compute_integer<int64_t>(instruction, in, out);
    case Type::f32:
      return compute_real<float>(instruction, in, out);
    case Type::f64:
      return compute_real<double>(instruction, in, out);
    case Type::predicate:
      if (instruction.op == Op::bit_not) return each<1>(in, out, [](uint64_t a) { return ~a & 1; });
      return combine_predicates(instruction.op, *in[0], *in[1], false, out);
    default:
      out.forget();
  }
}

}  // namespace

int64_t sign_extended(uint64_t value, int bits) { return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits); }

Mask Lanes::truth() const {
  if (uniform) return (values[0] & 1) != 0 ? kAllLanes : 0;
  Mask mask = 0;
  for (int lane = 0; lane < kLanes; ++lane) mask |= static_cast<Mask>(values[lane] & 1) << lane;
  return mask;
}

void Lanes::assign(const Lanes& from, Mask mask) {
  if (mask == kAllLanes || known == 0) {
    known = from.known;
    uniform = from.uniform;
    std::copy_n(from.values.begin(), uniform ? 1 : kLanes, values.begin());
    return;
  }
  known = (known & ~mask) | (from.known & mask);
  if (uniform && from.uniform && values[0] == from.values[0]) return;
  if (uniform) values.fill(values[0]);
  uniform = false;
  for_lanes(mask, [&](int lane) { values[lane] = from[lane]; });
}

void compute(const Instruction& instruction, const Operands& in, Mask active, std::span<Lanes, 4> results) {
  Lanes& out = results[0];
  const int width = bits_of(instruction.type);
  const uint64_t window = window_of(instruction.space);
  switch (instruction.op) {
    case Op::move:
      return each<1>(in, out, [&](uint64_t a) { return truncated(a, width); });
    case Op::to_generic:
      return each<1>(in, out, [&](uint64_t a) { return a + window; });
    case Op::from_generic:
      return each<1>(in, out, [&](uint64_t a) { return a - window; });
    case Op::active_mask:
      return out.set(active);
    case Op::shuffle:
      return shuffle(instruction, in, out, results[1]);
    case Op::convert:
      each<1>(in, out, [&](uint64_t a) { return convert(instruction, a); });
      if (instruction.type == Type::f16 || instruction.source_type == Type::f16) out.forget();
      return;
    case Op::select:
      each<3>(in, out,
              [&](uint64_t a, uint64_t b, uint64_t which) { return truncated((which & 1) != 0 ? a : b, width); });
      out.known = in[2]->known & ((in[2]->truth() & in[0]->known) | (~in[2]->truth() & in[1]->known));
      return;
    case Op::pack:
      if (instruction.operands.size() != 2 || width < 16) return out.forget();
      return each<2>(in, out, [&](uint64_t low, uint64_t high) {
        return truncated(low, width / 2) | truncated(high, width / 2) << (width / 2);
      });
    case Op::unpack:
      for (int i = 0, parts = std::min<int>(4, static_cast<int>(instruction.results.size())),
               size = std::max(1, width / parts);
           i < parts; ++i)
        each<1>(in, results[i], [&](uint64_t whole) { return truncated(whole >> (i * size), size); });
      return;
    case Op::vote: {
      const Mask ballot = (instruction.last_negated ? ~in[0]->truth() : in[0]->truth()) & active;
      out.set(instruction.mode == Mode::ballot ? ballot
                                               : bits(instruction.mode == Mode::any ? ballot != 0 : ballot == active));
      if ((in[0]->known & active) != active) out.forget();
      return;
    }
    default:
      compute_by_type(instruction, in, out);
  }
  if (instruction.op != Op::compare) return;
  if (instruction.results.size() > 1) each<1>({&out}, results[1], [](uint64_t a) { return a ^ 1; });
  for (size_t i = 0; instruction.combine != Op::move && i < std::min<size_t>(2, instruction.results.size()); ++i)
    combine_predicates(instruction.combine, results[i], *in[2], instruction.last_negated, results[i]);
}

}  // namespace winnow::model
