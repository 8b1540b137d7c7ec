// The values of one register in a warp.
//
// A lane is known, and has the bits that a GPU would have, or symbolic: its bits then stand for an expression over the
// inputs. Each input is random bits. Integer operations run on those as they are, which tests their identities at a
// random point. Floating operations hash their operands, so that nothing is absorbed, saturates or overflows.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/element.hpp"

namespace winnow::witness {

inline constexpr int kLanes = 32;
using Mask = uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};
/// Bit i stands for region i of memory. The last one stands for all the later ones too.
using Sources = uint64_t;
/// A run may mark some of its inputs, with a bit for each group of them. What is computed from those has their marks.
using Marks = uint8_t;

struct Number {
  uint64_t bits = 0;
  bool symbolic = false;
  /// A minimum or maximum shows only one of its operands, so this stands for all of them. See `Extrema`.
  uint64_t lineage = 0;
  Marks marks = 0;

  bool operator==(const Number&) const = default;
};

struct Lanes {
  std::array<uint64_t, kLanes> bits;
  Mask symbolic = 0, with_lineage = 0, marked = 0;
  Sources sources = 0;  ///< The regions that the symbolic lanes may be computed from.
  std::array<uint64_t, kLanes> lineages;
  std::array<Marks, kLanes> marks;

  Marks marks_at(int lane) const { return (marked >> lane & 1) != 0 ? marks[lane] : 0; }
  void mark(int lane, Marks own) {
    marks[lane] = own;
    marked = own != 0 ? marked | Mask{1} << lane : marked & ~(Mask{1} << lane);
  }

  Number at(int lane) const {
    return {bits[lane], (symbolic >> lane & 1) != 0, (with_lineage >> lane & 1) != 0 ? lineages[lane] : 0,
            marks_at(lane)};
  }

  void set(int lane, const Number& number) {
    const Mask own = Mask{1} << lane;
    bits[lane] = number.bits;
    symbolic = number.symbolic ? symbolic | own : symbolic & ~own;
    with_lineage = number.lineage != 0 ? with_lineage | own : with_lineage & ~own;
    if (number.lineage != 0) lineages[lane] = number.lineage;
    mark(lane, number.marks);
  }

  /// Takes the lanes of `mask` from `from`.
  void assign(const Lanes& from, Mask mask) {
    if (mask == kAllLanes) bits = from.bits;
    for (Mask rest = mask == kAllLanes ? 0 : mask; rest != 0; rest &= rest - 1)
      bits[std::countr_zero(rest)] = from.bits[std::countr_zero(rest)];
    for (Mask rest = mask & from.with_lineage; rest != 0; rest &= rest - 1)
      lineages[std::countr_zero(rest)] = from.lineages[std::countr_zero(rest)];
    for (Mask rest = mask & from.marked; rest != 0; rest &= rest - 1)
      marks[std::countr_zero(rest)] = from.marks[std::countr_zero(rest)];
    sources = ((symbolic & ~mask) != 0 ? sources : 0) | ((from.symbolic & mask) != 0 ? from.sources : 0);
    symbolic = (symbolic & ~mask) | (from.symbolic & mask);
    with_lineage = (with_lineage & ~mask) | (from.with_lineage & mask);
    marked = (marked & ~mask) | (from.marked & mask);
  }

  /// For a predicate: the lanes in which it holds.
  Mask truth() const {
    Mask mask = 0;
    for (int lane = 0; lane < kLanes; ++lane) mask |= static_cast<Mask>(bits[lane] & 1) << lane;
    return mask;
  }
};

template <class Visit>
void for_lanes(Mask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

inline int bits_of(ScalarType type) { return type == ScalarType::boolean ? 1 : 8 * size_of(type); }
inline uint64_t low_bits(int count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }
inline int64_t sign_extended(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}
/// The value as 64 bits, extended as its type says.
inline uint64_t extended(uint64_t value, ScalarType type) {
  return is_signed(type) ? sign_extended(value, bits_of(type)) : value & low_bits(bits_of(type));
}

/// Random bits may be those of an infinity or a NaN. This clears one bit of the exponent of those, and keeps all
/// others.
inline uint64_t made_finite(ScalarType type, uint64_t bits) {
  const int exponent_bits = type == ScalarType::f64 ? 11 : type == ScalarType::f16 ? 5 : 8;
  const uint64_t exponent = low_bits(exponent_bits) << (bits_of(type) - 1 - exponent_bits);
  return (bits & exponent) == exponent ? bits ^ uint64_t{1} << (bits_of(type) - 2) : bits;
}

inline uint64_t mixed(uint64_t first, uint64_t second = 0) { return scrambled(scrambled(first) + second); }

}  // namespace winnow::witness
