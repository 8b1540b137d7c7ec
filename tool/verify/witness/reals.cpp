// Floating operations. Known numbers get about the GPU's result, which is enough, since both kernels get the same.
#include <algorithm>
#include <cmath>

#include "verify/witness/arithmetic.hpp"

namespace winnow::witness {
namespace {

uint64_t sign_bit(ScalarType type) { return uint64_t{1} << (bits_of(type) - 1); }
bool is_known(ScalarType type, const Number& number, double value) {
  return !number.symbolic && decode_real(type, number.bits) == value;
}
bool is_known_infinity(ScalarType type, const Number& number) {
  return !number.symbolic && std::isinf(decode_real(type, number.bits));
}
Number symbol(ScalarType type, uint64_t hash) { return {made_finite(type, hash & low_bits(bits_of(type))), true}; }
Number negated(ScalarType type, const Number& number) { return {number.bits ^ sign_bit(type), number.symbolic}; }

double known_result(Op op, double a, double b, double c) {
  // clang-format off
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::mad: return std::fma(a, b, c);
    case Op::divide: return a / b;
    case Op::sqrt: return std::sqrt(a);
    case Op::rsqrt: return 1 / std::sqrt(a);
    case Op::reciprocal: return 1 / a;
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::exp2: return std::exp2(a);
    case Op::log2: return std::log2(a);
    default: return std::tanh(a);
  }
  // clang-format on
}

/// Symbolic results that are the same only if they round alike.
class Exact {
 public:
  Exact(ScalarType type, uint64_t flavour) : type_(type), flavour_(flavour) {}

  Number add(const Number& a, const Number& b) const { return hashed(Op::add, in_any_order(a.bits, b.bits)); }
  Number negate(const Number& a) const { return negated(type_, a); }
  Number divide(const Number& a, const Number& b) const { return hashed(Op::divide, mixed(a.bits, b.bits)); }

  /// The sign is kept out of the hash, since a compiler moves negations through products.
  [[gnu::always_inline]] Number multiply(const Number& a, const Number& b) const {
    const uint64_t sign = sign_bit(type_);
    const Number product = hashed(Op::multiply, in_any_order(a.bits & ~sign, b.bits & ~sign));
    return {product.bits ^ ((a.bits ^ b.bits) & sign), true};
  }

  [[gnu::always_inline]] Number mad(const Number& a, const Number& b, const Number& c) const {
    return hashed(Op::mad, multiply(a, b).bits * kOdd + c.bits);
  }

 private:
  static constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  /// A sum and a product tell two numbers, but not their order.
  static uint64_t in_any_order(uint64_t a, uint64_t b) { return (a + b) * kOdd + a * b; }

  Number hashed(Op op, uint64_t operands) const {
    return symbol(type_, scrambled(operands + flavour_ + static_cast<uint64_t>(op)));
  }

  ScalarType type_;
  uint64_t flavour_;
};

/// Symbolic results as residues modulo the largest prime of 16 or 32 bits. A double holds its residue twice.
class Real {
 public:
  explicit Real(ScalarType type) : type_(type), prime_(size_of(type) == 2 ? kSmallPrime : kLargePrime) {}

  Number add(const Number& a, const Number& b) const { return number(reduced(residue(a) + residue(b))); }
  Number negate(const Number& a) const { return a.symbolic ? number(reduced(prime_ - residue(a))) : negated(type_, a); }
  [[gnu::always_inline]] Number multiply(const Number& a, const Number& b) const {
    return number(reduced(residue(a) * residue(b)));
  }
  [[gnu::always_inline]] Number mad(const Number& a, const Number& b, const Number& c) const {
    return add(multiply(a, b), c);
  }
  Number divide(const Number& a, const Number& b) const {
    return number(reduced(residue(a) * power(residue(b), prime_ - 2)));
  }

  Number number(uint64_t residue) const { return {type_ == ScalarType::f64 ? residue << 32 | residue : residue, true}; }

  uint64_t residue(const Number& number) const {
    return number.symbolic ? reduced(type_ == ScalarType::f64 ? number.bits >> 32 : number.bits)
                           : known_residue(number.bits);
  }

  uint64_t known_residue(uint64_t bits) const {
    const double value = decode_real(type_, bits);
    if (!std::isfinite(value)) return reduced(mixed(bits));
    // A finite number is an integer times a power of two.
    constexpr int kMantissaBits = 53;
    int exponent = 0;
    auto mantissa = static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), kMantissaBits));
    if (mantissa == 0) return 0;
    const int zeros = std::countr_zero(mantissa);
    exponent += zeros - kMantissaBits;
    const uint64_t scale = power(exponent < 0 ? (prime_ + 1) / 2 : 2, std::abs(exponent));
    const uint64_t magnitude = reduced(reduced(mantissa >> zeros) * scale);
    return value < 0 ? prime_ - magnitude : magnitude;
  }

 private:
  static constexpr uint64_t kSmallPrime = 65'521, kLargePrime = 4'294'967'291;

  uint64_t reduced(uint64_t value) const { return prime_ == kSmallPrime ? value % kSmallPrime : value % kLargePrime; }

  uint64_t power(uint64_t base, uint64_t exponent) const {
    uint64_t result = 1;
    for (; exponent != 0; exponent /= 2, base = reduced(base * base))
      if (exponent % 2 != 0) result = reduced(result * base);
    return result;
  }

  ScalarType type_;
  uint64_t prime_;
};

/// Variants differ in how much padding they add up, and in which constants the compiler has folded.
template <class Rules>
Number symbolic_result(const Rules& rules, ScalarType type, Op op, const Number& a, const Number& b, const Number& c) {
  const auto again = [&](Op simpler, const Number& first, const Number& second) {
    return symbolic_result(rules, type, simpler, first, second, {});
  };
  switch (op) {
    case Op::subtract:
      return again(Op::add, a, rules.negate(b));
    case Op::add:
      if (is_known(type, b, 0) || is_known_infinity(type, a)) return a;
      return is_known(type, a, 0) || is_known_infinity(type, b) ? b : rules.add(a, b);
    case Op::multiply:
      return is_known(type, b, 1) ? a : is_known(type, a, 1) ? b : rules.multiply(a, b);
    case Op::mad:
      if (!a.symbolic && !b.symbolic) {
        const double product = decode_real(type, a.bits) * decode_real(type, b.bits);
        if (decode_real(type, encode(type, product)) == product) return again(Op::add, {encode(type, product)}, c);
      }
      if (is_known(type, a, 1) || is_known(type, b, 1)) return again(Op::add, is_known(type, a, 1) ? b : a, c);
      return is_known_infinity(type, c) ? c : rules.mad(a, b, c);
    case Op::reciprocal:
      return rules.divide({encode(type, 1)}, a);
    default:
      return rules.divide(a, b);
  }
}

Number extremum(ScalarType type, bool is_max, const Number& a, const Number& b) {
  const double first = ordered_value(type, a), second = ordered_value(type, b);
  const bool second_is_larger = second > first || (second == first && std::signbit(first));
  const bool takes_second = std::isnan(first) || (!std::isnan(second) && second_is_larger == is_max);
  return {takes_second ? b.bits : a.bits, a.symbolic || b.symbolic};
}

double rounded(Mode mode, double value) {
  if (mode == Mode::nearest) return std::nearbyint(value);
  if (mode == Mode::toward_zero) return std::trunc(value);
  return mode == Mode::down ? std::floor(value) : mode == Mode::up ? std::ceil(value) : value;
}

double saturated(double value) { return value > 0 ? std::min(value, 1.0) : 0; }

uint64_t clamped_to(ScalarType type, long double value) {
  const long double span = std::ldexp(1.0L, bits_of(type));
  if (std::isnan(value)) return 0;
  if (is_signed(type)) return static_cast<int64_t>(std::clamp(value, -span / 2, span / 2 - 1));
  return static_cast<uint64_t>(std::clamp(value, 0.0L, span - 1));
}

/// Nearly all floating work is a sum or a product whose operands are all symbolic, or all known.
template <ScalarType kType, class Rules>
void compute_plain(const Rules& rules, Op op, const std::array<const Lanes*, 4>& in, Mask lanes, Lanes& out) {
  const auto each = [&](const auto& function) {
    const auto operand = [&](int index, int lane) {
      return Number{in[index]->bits[lane] & low_bits(bits_of(kType)), true};
    };
    for_lanes(lanes,
              [&](int lane) { out.bits[lane] = function(operand(0, lane), operand(1, lane), operand(2, lane)).bits; });
  };
  using In = const Number&;
  if (op == Op::add) each([&](In a, In b, In) { return rules.add(a, b); });
  if (op == Op::subtract) each([&](In a, In b, In) { return rules.add(a, rules.negate(b)); });
  if (op == Op::multiply) each([&](In a, In b, In) { return rules.multiply(a, b); });
  if (op == Op::mad) each([&](In a, In b, In c) { return rules.mad(a, b, c); });
}

template <ScalarType kType>
struct Known {
  static Number add(const Number& a, const Number& b) { return number(value(a) + value(b)); }
  static Number negate(const Number& a) { return negated(kType, a); }
  static Number multiply(const Number& a, const Number& b) { return number(value(a) * value(b)); }
  static Number mad(const Number& a, const Number& b, const Number& c) {
    return number(std::fma(value(a), value(b), value(c)));
  }

  static double value(const Number& number) { return decode_real(kType, number.bits); }
  static Number number(double value) { return {encode(kType, std::isnan(value) ? NAN : value)}; }
};

template <ScalarType kType>
Mask compute_plain(const Step& step, Algebra algebra, const std::array<const Lanes*, 4>& in, Mask active, Lanes& out) {
  const Op op = step.op;
  const Mask symbolic = active & in[0]->symbolic & in[1]->symbolic & (op == Op::mad ? in[2]->symbolic : kAllLanes);
  const Mask known = active & ~(in[0]->symbolic | in[1]->symbolic | in[2]->symbolic);
  if (algebra == Algebra::exact) compute_plain<kType>(Exact(kType, step.flavour), op, in, symbolic, out);
  if (algebra == Algebra::real) compute_plain<kType>(Real(kType), op, in, symbolic, out);
  compute_plain<kType>(Known<kType>(), op, in, known, out);
  return symbolic | known;
}

}  // namespace

Mask compute_plain_floats(const Step& step, Algebra algebra, const std::array<const Lanes*, 4>& in, Mask active,
                          Lanes& out) {
  if (step.saturates || step.op < Op::add || step.op > Op::mad) return 0;
  if (step.type == ScalarType::f32) return compute_plain<ScalarType::f32>(step, algebra, in, active, out);
  return step.type == ScalarType::f64 ? compute_plain<ScalarType::f64>(step, algebra, in, active, out) : 0;
}

double ordered_value(ScalarType type, const Number& number) {
  return decode_real(type, number.symbolic ? made_finite(type, number.bits) : number.bits);
}

Number compute_real(const Step& step, Op op, Algebra algebra, const Number& a, const Number& b, const Number& c) {
  const ScalarType type = step.type;
  const uint64_t sign = sign_bit(type);
  if (op == Op::abs) return {a.bits & (sign - 1), a.symbolic};
  if (op == Op::negate) return algebra == Algebra::real ? Real(type).negate(a) : negated(type, a);
  if (op == Op::copy_sign) return {(a.bits & sign) | (b.bits & (sign - 1)), a.symbolic || b.symbolic};
  if (op == Op::min || op == Op::max) return extremum(type, op == Op::max, a, b);
  if (!a.symbolic && !b.symbolic && !c.symbolic) {
    const double value =
        known_result(op, decode_real(type, a.bits), decode_real(type, b.bits), decode_real(type, c.bits));
    return {encode(type, step.saturates ? saturated(value) : std::isnan(value) ? NAN : value)};
  }
  const uint64_t flavour = algebra == Algebra::exact ? step.flavour : 0;
  if (op >= Op::sqrt && op != Op::reciprocal) return symbol(type, mixed(a.bits, flavour + static_cast<uint64_t>(op)));
  const Number result = algebra == Algebra::exact ? symbolic_result(Exact(type, flavour), type, op, a, b, c)
                                                  : symbolic_result(Real(type), type, op, a, b, c);
  return step.saturates ? symbol(type, mixed(result.bits)) : result;
}

Number convert(const Step& step, Algebra algebra, const Number& from) {
  const ScalarType to = step.type, source = step.source;
  const uint64_t bits = extended(from.bits, source);
  const long double integer = is_signed(source) ? static_cast<long double>(static_cast<int64_t>(bits)) : bits;
  if (!is_real(source) && !is_real(to))
    return {step.saturates ? clamped_to(to, integer) : extended(bits, to), from.symbolic};
  if (!from.symbolic) {
    const double value = rounded(step.mode, is_real(source) ? decode_real(source, bits) : static_cast<double>(integer));
    return {is_real(to) ? encode(to, step.saturates ? saturated(value) : value) : clamped_to(to, value)};
  }
  const bool only_widens_or_narrows = source >= ScalarType::f32 && to >= ScalarType::f32 && step.mode == Mode::none;
  if (algebra == Algebra::real && only_widens_or_narrows && !step.saturates)
    return Real(to).number(Real(source).residue({bits, true}));
  const uint64_t form = mixed(static_cast<uint64_t>(step.mode) * 2 + step.saturates, static_cast<uint64_t>(to));
  const uint64_t hash = mixed(bits, form + (algebra == Algebra::exact ? step.flavour : 0));
  if (is_real(to)) return symbol(to, hash);
  // An integer may pick a bin or count turns, so small ones are as likely as large ones, and few are negative.
  const uint64_t magnitude = (hash & low_bits(bits_of(to) - 1)) >> (scrambled(hash) % (bits_of(to) - 1));
  return {extended(hash >> 61 == 0 ? 0 - magnitude : magnitude, to), true};
}

}  // namespace winnow::witness
