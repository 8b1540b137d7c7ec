// The scalars that buffers hold, and what a workload fills them with.
//
// This file includes nothing, because it is also compiled as device code: the worker fills buffers on the GPU, and
// the model reads the same values on the CPU without storing them.
#pragma once

#ifdef __CUDACC__
#define WINNOW_ANYWHERE __host__ __device__ inline
// Unrolled loops would double the time to compile the worker's kernels, which the first timing waits for.
#define WINNOW_NOT_UNROLLED _Pragma("unroll 1")
#else
#define WINNOW_ANYWHERE inline
#define WINNOW_NOT_UNROLLED
#endif

namespace winnow {

enum class ScalarType : int { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };

WINNOW_ANYWHERE bool is_real(ScalarType type) { return type >= ScalarType::f16; }

WINNOW_ANYWHERE bool is_signed(ScalarType type) {
  return type == ScalarType::i8 || type == ScalarType::i16 || type == ScalarType::i32 || type == ScalarType::i64;
}

WINNOW_ANYWHERE int size_of(ScalarType type) {
  if (type <= ScalarType::u8) return 1;
  if (type <= ScalarType::u16 || type == ScalarType::f16 || type == ScalarType::bf16) return 2;
  return type <= ScalarType::u32 || type == ScalarType::f32 ? 4 : 8;
}

using Bits = unsigned long long;

template <class To, class From>
WINNOW_ANYWHERE To reinterpret(From from) {
  union {
    From from;
    To to;
  } both{from};
  return both.to;
}

/// Returns the bits with which `type` stores `value`. The 16-bit floating types round toward zero, so that a value
/// below a bound stays below it.
WINNOW_ANYWHERE Bits encode(ScalarType type, double value) {
  if (type == ScalarType::boolean) return value != 0 ? 1 : 0;
  if (!is_real(type)) return value < 0 ? static_cast<Bits>(static_cast<long long>(value)) : static_cast<Bits>(value);
  if (type == ScalarType::f64) return reinterpret<Bits>(value);
  const unsigned single = reinterpret<unsigned>(static_cast<float>(value));
  if (type != ScalarType::f16) return type == ScalarType::f32 ? single : single >> 16;
  const unsigned sign = single >> 16 & 0x8000;
  const double magnitude = value < 0 ? -value : value;
  if (magnitude >= 0x1p16) return sign | 0x7C00;
  if (magnitude < 0x1p-14) return sign | static_cast<unsigned>(magnitude * 0x1p24);
  return sign | (((single & 0x7FFFFFFF) >> 13) - ((127 - 15) << 10));
}

/// The value of a floating type's bits.
WINNOW_ANYWHERE double decode_real(ScalarType type, Bits bits) {
  if (type == ScalarType::f64) return reinterpret<double>(bits);
  const auto low = static_cast<unsigned>(bits);
  if (type != ScalarType::f16) return reinterpret<float>(type == ScalarType::f32 ? low : low << 16);
  const unsigned shifted = (low & 0x7FFF) << 13;
  const bool special = (low & 0x7C00) == 0x7C00;
  const double magnitude = special ? reinterpret<float>(shifted | 0x7F800000) : reinterpret<float>(shifted) * 0x1p112;
  return (low & 0x8000) != 0 ? -magnitude : magnitude;
}

/// The finaliser of SplitMix64: each bit of the result depends on all of `value`.
WINNOW_ANYWHERE Bits scrambled(Bits value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL;
  return value ^ (value >> 31);
}

/// The random number for one byte offset of a buffer. This is SplitMix64 with the offset as its counter, so any part of
/// a buffer can be computed without the rest.
WINNOW_ANYWHERE Bits random_at(Bits seed, Bits offset) {
  return scrambled(seed + (offset + 1) * 0x9E3779B97F4A7C15ULL);
}

/// Turns the highest 24 bits of a random number into a fraction in [0, 1).
WINNOW_ANYWHERE double unit_of(Bits random) { return static_cast<double>(random >> 40) * 0x1p-24; }

/// How a workload fills a buffer. `iota` gives each element its own index.
struct Fill {
  enum class Kind : int { constant, iota, random, random_in_range };
  Kind kind = Kind::constant;
  double low = 0;   ///< The lower bound of `random_in_range`, or the value of `constant`.
  double high = 0;  ///< The upper bound, which is excluded.
  Bits seed = 0;
};

/// Returns the scalar that `fill` puts at byte `offset` of a buffer. That byte lies in element number `element`.
WINNOW_ANYWHERE Bits filled_bits(const Fill& fill, ScalarType type, Bits element, Bits offset) {
  if (fill.kind == Fill::Kind::constant) return encode(type, fill.low);
  if (fill.kind == Fill::Kind::iota) return encode(type, static_cast<double>(element));
  const Bits random = random_at(fill.seed, offset);
  const bool ranged = fill.kind == Fill::Kind::random_in_range;
  if (is_real(type)) {
    const double unit = unit_of(random);
    const double value = ranged ? fill.low + unit * (fill.high - fill.low) : unit;
    const bool rounds_to_bound = ranged && type != ScalarType::f64 && static_cast<float>(value) >= fill.high;
    return encode(type, rounds_to_bound ? fill.low : value);
  }
  if (ranged) return encode(type, fill.low) + random % (static_cast<Bits>(fill.high - fill.low - 1) + 1);
  if (type == ScalarType::boolean) return random & 1;
  return size_of(type) >= 4 ? random >> 33 : random;
}

/// A change that a probe makes to a buffer's contents, to get inputs on which a faulty variant shows its fault.
struct Twist {
  enum class Kind : int {
    none,
    uniform,     ///< Random values from `low` to `high`.
    multiples,   ///< The same, each rounded down to a multiple of `at`.
    ascending,   ///< Element i is random between i * `high` and (i + 1) * `high`, as in a table of offsets.
    magnitudes,  ///< Random values of either sign, with magnitudes from 2^`low` to 2^`high`.
    outliers,    ///< One in `at` elements gets such a magnitude.
    sprinkled,   ///< One in `at` elements becomes `high`.
    spike,       ///< Element `at` becomes `high`.
    lone_spike,  ///< The same, and all the others become `low`.
  };
  Kind kind = Kind::none;
  double low = 0, high = 0;
  Bits at = 0;
  Bits seed = 0;
};

/// Applies `twist` to `bits`, the scalar at byte `offset` of a buffer, in element number `element`.
WINNOW_ANYWHERE Bits twisted_bits(const Twist& twist, ScalarType type, Bits element, Bits offset, Bits bits) {
  using Kind = Twist::Kind;
  if (twist.kind == Kind::none) return bits;
  const Bits random = random_at(twist.seed, offset);
  const double unit = unit_of(random), drawn = twist.low + unit * (twist.high - twist.low + (is_real(type) ? 0 : 1));
  if (twist.kind == Kind::uniform) return encode(type, twist.low == twist.high ? twist.low : drawn);
  if (twist.kind == Kind::multiples) {
    const auto whole = static_cast<Bits>(drawn);
    return encode(type, static_cast<double>(whole - whole % twist.at));
  }
  if (twist.kind == Kind::ascending) return encode(type, (static_cast<double>(element) + unit) * twist.high);
  if (twist.kind == Kind::spike || twist.kind == Kind::lone_spike)
    return element == twist.at ? encode(type, twist.high) : twist.kind == Kind::spike ? bits : encode(type, twist.low);
  if (twist.kind != Kind::magnitudes && scrambled(random) % twist.at != 0) return bits;
  if (twist.kind == Kind::sprinkled) return encode(type, twist.high);
  constexpr int kExponentBias = 1023, kMantissaBits = 52;
  const Bits sign = random << 63, mantissa = scrambled(random) >> (64 - kMantissaBits);
  return encode(type, reinterpret<double>(sign | static_cast<Bits>(drawn + kExponentBias) << kMantissaBits | mantissa));
}

}  // namespace winnow
