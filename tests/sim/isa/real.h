// Floating-point values as registers hold them. Rounding follows the host's current mode, which the warp
// sets.
#pragma once

#include "tests/sim/isa/lanewise.h"

#include <cmath>
#include <limits>

namespace perch::sim {

template <typename Real>
Real flush(Real value) {
  return std::abs(value) < std::numeric_limits<Real>::min() ? std::copysign(Real{0}, value) : value;
}

/// .sat, which also turns NaN into zero.
template <typename Real>
Real clamp_to_unit(Real value) {
  if (value > 1)
    return 1;
  return value > 0 ? value : 0;
}

inline float unpack_single(Word bits, bool flushes) {
  const auto value = std::bit_cast<float>(static_cast<uint32_t>(bits));
  return flushes ? flush(value) : value;
}

/// The hardware has one single-precision NaN.
inline Word pack_single(float value, bool flushes) {
  return std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(flushes ? flush(value) : value);
}

/// Of the low 16 bits. `kind` is half or brain_half.
double unpack_half(Word bits, Kind kind);
Word pack_half(long double value, Kind kind);

/// Any real type's value, exactly. For a packed pair, the low one. .ftz leaves doubles alone.
inline double unpack(Word bits, Type type, bool flushes) {
  if (type == f64)
    return std::bit_cast<double>(bits);
  if (type == f32)
    return unpack_single(bits, flushes);
  const bool is_flushed = flushes && type.kind == Kind::half && (bits & 0x7c00) == 0;
  return unpack_half(is_flushed ? bits & 0x8000 : bits, type.kind);
}

} // namespace perch::sim
