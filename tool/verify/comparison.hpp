// Decides when two outputs count as the same, one scalar at a time. The witness and the worker's kernels share this, so
// it is device code too. NVRTC compiles it after core/element.hpp.
#pragma once

#ifndef __CUDACC__
#include "core/element.hpp"
#endif

namespace winnow::verify {

/// The scalars of one field in every element of a buffer.
struct Strided {
  Bits count = 0;  ///< The number of such scalars in the whole buffer.
  Bits element_size = 0, offset = 0, per_element = 0;
  ScalarType type = ScalarType::u8;
};

WINNOW_ANYWHERE Bits offset_of(const Strided& field, Bits index) {
  if (field.per_element == 1) return index * field.element_size + field.offset;
  return index / field.per_element * field.element_size + field.offset +
         index % field.per_element * size_of(field.type);
}

/// Several times the error that another order of summation makes in that type. A larger one is not taken for rounding.
WINNOW_ANYWHERE double usual_tolerance(ScalarType type) {
  return type == ScalarType::f64 ? 1e-10 : type == ScalarType::f32 ? 1e-4 : type == ScalarType::f16 ? 1e-2 : 5e-2;
}

WINNOW_ANYWHERE bool is_finite(double value) { return value - value == 0; }  // NOLINT(misc-redundant-expression)
WINNOW_ANYWHERE double distance(double a, double b) { return a < b ? b - a : a - b; }

/// What an error is relative to. In a buffer that is updated in place, a small update must not hide in a large value.
WINNOW_ANYWHERE double scale_of(ScalarType type, Bits wanted, const Bits* before_update) {
  const double value = decode_real(type, wanted), size = distance(value, 0);
  const double update = before_update ? distance(value, decode_real(type, *before_update)) : size;
  return update < size ? update : size;
}

/// Whether a floating result is within a tolerance. An updated value may also be off by its last bit.
WINNOW_ANYWHERE bool is_close(ScalarType type, Bits got, Bits wanted, double relative, double absolute,
                              const Bits* before_update) {
  const double a = decode_real(type, got), b = decode_real(type, wanted);
  if (!is_finite(a) || !is_finite(b)) return got == wanted || (a != a && b != b);  // NOLINT(misc-redundant-expression)
  if (before_update && got != *before_update && (got + 1 == wanted || wanted + 1 == got)) return true;
  return distance(a, b) <= absolute + relative * scale_of(type, wanted, before_update);
}

/// One pass over one field of a buffer on the GPU.
struct Inspection {
  enum class Kind : int {
    survey,   ///< Finds how many scalars differ from `other`, and how large and how varied those are.
    compare,  ///< Finds the scalars that do not match `other`. Without a tolerance, all bits count.
    total,    ///< Adds up the scalars.
    digest,   ///< Hashes the elements, whatever their order.
  };
  Kind kind = Kind::compare;
  const char *data = nullptr, *other = nullptr;
  const char* before_update = nullptr;  ///< Set for a buffer that is updated in place.
  Strided field;
  bool tolerant = false;
  double relative = 0, absolute = 0;
  double magnitude = 0;  ///< The geometric mean of the default's results.
};

/// What an inspection has found. Each thread gathers its own, and adds that to the total.
struct Findings {
  Bits count = 0;                   ///< How many scalars, or words, differ.
  Bits first = ~Bits{0}, last = 0;  ///< The byte offsets of the first and the last of them.
  Bits least = ~Bits{0}, most = 0;  ///< As bits: the range of a survey's finite values, or of a comparison's errors.
  Bits tally = 0;                   ///< A total of integers, a digest, or how many exponents a survey has in `sum`.
  double sum = 0;                   ///< A total of floating values, or of a survey's binary exponents.
};

WINNOW_ANYWHERE void note_offset(Findings& found, Bits offset) {
  ++found.count;
  found.first = offset < found.first ? offset : found.first;
  found.last = offset > found.last ? offset : found.last;
}

WINNOW_ANYWHERE void note_value(Findings& found, Bits bits) {
  found.least = bits < found.least ? bits : found.least;
  found.most = bits > found.most ? bits : found.most;
}

WINNOW_ANYWHERE Bits read_scalar(const char* at, int size) {
  if (size == 4 && reinterpret_cast<Bits>(at) % 4 == 0) return *reinterpret_cast<const unsigned*>(at);
  Bits bits = 0;
  WINNOW_NOT_UNROLLED
  for (int i = 0; i < size; ++i) bits |= Bits{static_cast<unsigned char>(at[i])} << (8 * i);
  return bits;
}

WINNOW_ANYWHERE void write_scalar(char* at, int size, Bits bits) {
  if (size == 4 && reinterpret_cast<Bits>(at) % 4 == 0) {
    *reinterpret_cast<unsigned*>(at) = static_cast<unsigned>(bits);
    return;
  }
  WINNOW_NOT_UNROLLED
  for (int i = 0; i < size; ++i) at[i] = static_cast<char>(bits >> (8 * i));
}

/// Gives scalar number `index` of a field its initial value. With `keeps`, what is there stands for the fill.
WINNOW_ANYWHERE void initialize(char* data, const Strided& field, const Fill& fill, const Twist& twist, bool keeps,
                                Bits index) {
  const Bits offset = offset_of(field, index), element = field.per_element == 1 ? index : index / field.per_element;
  const int size = size_of(field.type);
  const Bits plain = keeps ? read_scalar(data + offset, size) : filled_bits(fill, field.type, element, offset);
  write_scalar(data + offset, size, twisted_bits(twist, field.type, element, offset, plain));
}

/// Adds what scalar number `index` shows to `found`. A digest takes whole elements, as fields of bytes.
WINNOW_ANYWHERE void inspect_scalar(const Inspection& how, Bits index, Findings& found) {
  using Kind = Inspection::Kind;
  const ScalarType type = how.field.type;
  const Bits offset = offset_of(how.field, index), bits = read_scalar(how.data + offset, size_of(type));
  if (how.kind == Kind::digest) {
    Bits hash = 0;
    WINNOW_NOT_UNROLLED
    for (Bits byte = 0; byte < how.field.element_size; ++byte)
      hash = random_at(hash, read_scalar(how.data + offset + byte, 1));
    found.tally += hash;
  }
  if (how.kind == Kind::total && is_real(type)) found.sum += decode_real(type, bits);
  if (how.kind == Kind::total && !is_real(type)) found.tally += bits;
  if (how.kind == Kind::digest || how.kind == Kind::total) return;

  const Bits other = read_scalar(how.other + offset, size_of(type));
  if (bits == other) return;
  const Bits initial = how.before_update ? read_scalar(how.before_update + offset, size_of(type)) : 0;
  const Bits* before_update = how.before_update ? &initial : nullptr;
  if (how.kind == Kind::survey) {
    note_offset(found, offset);
    if (is_real(type) && !is_finite(decode_real(type, bits))) return;
    note_value(found, bits);
    const double scale = is_real(type) ? scale_of(type, bits, before_update) : 0;
    constexpr double kExponentBias = 1023;
    found.tally += scale > 0 ? 1 : 0;
    found.sum += scale > 0 ? static_cast<double>(reinterpret<Bits>(scale) >> 52) - kExponentBias + 0.5 : 0;
    return;
  }
  if (is_real(type) && how.tolerant && is_close(type, bits, other, how.relative, how.absolute, before_update)) return;
  note_offset(found, offset);
  const double gap = is_real(type) ? distance(decode_real(type, bits), decode_real(type, other)) : 1;
  const double error = is_real(type) && gap > 0 ? gap / (scale_of(type, other, before_update) + how.magnitude) : gap;
  note_value(found, reinterpret<Bits>(is_finite(gap) && is_finite(error) ? error : 1.0));
}

}  // namespace winnow::verify
