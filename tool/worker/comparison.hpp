// When two outputs count as the same. Like core/element.hpp, which must come first, this is device code too.
#pragma once

#ifndef __CUDACC__
#include "core/element.hpp"
#endif

namespace winnow::worker {

/// The scalars of one field in every element of a buffer.
struct Strided {
  Bits count = 0;  ///< Of scalars.
  Bits element_size = 0, offset = 0, per_element = 0;
  ScalarType type = ScalarType::u8;
};

WINNOW_ANYWHERE Bits offset_of(const Strided& field, Bits index) {
  if (field.per_element == 1) return index * field.element_size + field.offset;
  return index / field.per_element * field.element_size + field.offset +
         index % field.per_element * size_of(field.type);
}

/// Several times the error that another order of summation makes in that type.
WINNOW_ANYWHERE double default_tolerance(ScalarType type) {
  return type == ScalarType::f64 ? 1e-10 : type == ScalarType::f32 ? 1e-4 : type == ScalarType::f16 ? 1e-2 : 5e-2;
}

WINNOW_ANYWHERE bool is_finite(double value) { return value - value == 0; }  // NOLINT(misc-redundant-expression)

WINNOW_ANYWHERE bool matches(ScalarType type, Bits got, Bits wanted, double relative, double absolute) {
  if (got == wanted || !is_real(type)) return got == wanted;
  const double a = decode_real(type, got), b = decode_real(type, wanted);
  if (!is_finite(a) || !is_finite(b)) return a != a && b != b;  // NOLINT(misc-redundant-expression): both are NaN.
  return (a < b ? b - a : a - b) <= absolute + relative * (b < 0 ? -b : b);
}

/// What a support kernel found.
struct Findings {
  Bits count = 0;
  Bits first = ~Bits{0};  ///< The lowest byte offset.
  double sum = 0;
};

}  // namespace winnow::worker
