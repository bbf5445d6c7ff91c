#include "tests/sim/isa/real.h"

#include <algorithm>
#include <cfenv>

namespace perch::sim {
namespace {

struct Format {
  int fraction_bits;
  int bias;

  Word infinity() const { return static_cast<Word>(2 * bias + 1) << fraction_bits; }
};

Format format_of(Kind kind) {
  return kind == Kind::half ? Format{10, 15} : Format{7, 127};
}

} // namespace

double unpack_half(Word bits, Kind kind) {
  const Format format = format_of(kind);
  const Word magnitude = bits & 0x7fff;
  if (magnitude > format.infinity())
    return std::numeric_limits<double>::quiet_NaN();
  const int exponent = std::max(static_cast<int>(magnitude >> format.fraction_bits), 1);
  const Word significand = magnitude - (static_cast<Word>(exponent - 1) << format.fraction_bits);
  const double value =
      magnitude == format.infinity()
          ? HUGE_VAL
          : std::ldexp(static_cast<int>(significand), exponent - format.bias - format.fraction_bits);
  return bits & 0x8000 ? -value : value;
}

Word pack_half(long double value, Kind kind) {
  const Format format = format_of(kind);
  if (std::isnan(value))
    return 0x7fff;
  const Word sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value))
    return sign | format.infinity();

  // A significand that rounds up to the next power of two carries into the exponent, as it should.
  const int exponent = value == 0 ? 1 : std::max(std::ilogb(value) + format.bias, 1);
  const auto significand = static_cast<int>(
      std::abs(std::nearbyint(std::ldexp(value, format.bias + format.fraction_bits - exponent))));
  const Word magnitude = (static_cast<Word>(exponent - 1) << format.fraction_bits) + significand;
  const int mode = std::fegetround();
  const bool rounds_inwards = mode == FE_TOWARDZERO || mode == (sign ? FE_UPWARD : FE_DOWNWARD);
  return sign | std::min(magnitude, format.infinity() - rounds_inwards);
}

} // namespace perch::sim
