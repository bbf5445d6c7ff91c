// Floating-point arithmetic.
#include "tests/sim/isa/real.h"

#include "tests/sim/isa/decode.h"

#include <functional>

namespace perch::sim {
namespace {

template <typename Compute, typename Real>
Real apply(Real a, Real b, Real c) {
  if constexpr (std::is_invocable_v<Compute, Real>)
    return Compute{}(a);
  else if constexpr (std::is_invocable_v<Compute, Real, Real>)
    return Compute{}(a, b);
  else
    return Compute{}(a, b, c);
}

/// The handler for `Real compute(Real...)` in whichever real type the instruction has.
template <typename Compute>
Handler arithmetic(Statement& s, Compute /*compute*/) {
  const Type type = s.out.type;
  if constexpr (std::is_invocable_v<Compute, float>)
    s.bind({type});
  else if constexpr (std::is_invocable_v<Compute, float, float>)
    s.bind({type, type});
  else
    s.bind({type, type, type});

  if (type == f64)
    return lanewise([](Op, Word a, Word b, Word c) {
      return std::bit_cast<Word>(
          apply<Compute>(std::bit_cast<double>(a), std::bit_cast<double>(b), std::bit_cast<double>(c)));
    });
  s.out.flushes = s.take("ftz");
  if (type == f32)
    return lanewise([](Op op, Word a, Word b, Word c) {
      const float value = apply<Compute>(unpack_single(a, op.flushes), unpack_single(b, op.flushes),
                                         unpack_single(c, op.flushes));
      return pack_single(op.saturates ? clamp_to_unit(value) : value, op.flushes);
    });
  return lanewise([](Op op, Word a, Word b, Word c) {
    Word result = 0;
    for (unsigned shift = 0; shift < op.type.bits(); shift += 16) {
      const auto element = [&](Word bits) -> long double {
        return unpack(bits >> shift, op.type, op.flushes);
      };
      const long double value = apply<Compute>(element(a), element(b), element(c));
      const Word bits = pack_half(op.saturates ? clamp_to_unit(value) : value, op.type.kind);
      result |= (op.flushes && (bits & 0x7c00) == 0 ? bits & 0x8000 : bits) << shift;
    }
    return result;
  });
}

/// An approximate instruction gives the true value rounded towards zero. That is within what NVIDIA promises,
/// yet differs from the correctly rounded result about half of the time, so code that needs the latter fails
/// here too.
float approximate(double exact) {
  const auto nearest = static_cast<float>(exact);
  // Never down to a power of two: nvcc's 128-bit division needs 1 / (2 - ulp) to be above a half.
  const bool follows_power_of_two = (std::bit_cast<uint32_t>(nearest) & 0x7fffff) == 1;
  const bool is_outside = std::isfinite(nearest) && std::abs(nearest) > std::abs(exact);
  return is_outside && !follows_power_of_two ? std::nextafter(nearest, 0.0F) : nearest;
}

template <typename Compute>
Handler approximation(Statement& s, Compute compute) {
  if (s.out.type != f32)
    return arithmetic(s, compute);
  arithmetic(s, compute);
  return lanewise([](Op op, Word a, Word b) {
    const double exact =
        apply<Compute, double>(unpack_single(a, op.flushes), unpack_single(b, op.flushes), 0);
    return pack_single(approximate(exact), op.flushes);
  });
}

/// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 see and produce only the upper word.
template <typename Compute>
Handler coarse_approximation(Statement& s, Compute /*compute*/) {
  s.bind({f64});
  return lanewise([](Op, Word a) -> Word {
    constexpr Word upper = ~Word{0} << 32;
    const double value = flush(Compute{}(flush(std::bit_cast<double>(a & upper))));
    return std::isnan(value) || std::isnan(std::bit_cast<double>(a)) ? upper >> 1 & upper
                                                                     : std::bit_cast<Word>(value) & upper;
  });
}

constexpr auto reciprocal = [](auto a) { return 1 / a; };
constexpr auto root = [](auto a) { return std::sqrt(a); };
constexpr auto reciprocal_root = [](auto a) { return 1 / std::sqrt(a); };

Handler decode_approximation(Statement& s) {
  const std::string_view name = s.opcode;
  const Type type = s.out.type;
  if (type == f64 && s.take("ftz")) {
    s.require(name == "rcp" || name == "rsqrt");
    return name == "rcp" ? coarse_approximation(s, reciprocal) : coarse_approximation(s, reciprocal_root);
  }
  if (name == "rsqrt" && !type.is_half())
    return approximation(s, reciprocal_root);
  if (name == "ex2" && type != f64)
    return approximation(s, [](auto a) { return std::exp2(a); });
  if (name == "tanh" && type != f64)
    return approximation(s, [](auto a) { return std::tanh(a); });
  s.require(type == f32);
  if (name == "rcp")
    return approximation(s, reciprocal);
  if (name == "sqrt")
    return approximation(s, root);
  if (name == "lg2")
    return approximation(s, [](auto a) { return std::log2(a); });
  if (name == "sin")
    return approximation(s, [](auto a) { return std::sin(a); });
  if (name == "cos")
    return approximation(s, [](auto a) { return std::cos(a); });
  // It multiplies by the reciprocal, which underflows for a huge divisor.
  s.require(name == "div");
  return approximation(s, [](auto a, auto b) { return std::abs(b) > 0x1p126F ? a * (0 / b) : a / b; });
}

/// A NaN loses to a number, and -0 is less than +0.
template <bool is_minimum>
constexpr auto extremum = [](auto a, auto b) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) ? b : a;
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return a_is_less == is_minimum ? a : b;
};

template <bool is_minimum>
Handler decode_extremum(Statement& s) {
  if (s.out.type != f64 && s.take("NaN"))
    return arithmetic(s, [](auto a, auto b) {
      return std::isnan(a) || std::isnan(b) ? a + b : extremum<is_minimum>(a, b);
    });
  return arithmetic(s, extremum<is_minimum>);
}

Handler decode_rounded(Statement& s) {
  const std::string_view name = s.opcode;
  const Type type = s.out.type;
  const bool is_rounded = s.take_rounding();
  s.require(!type.is_half() || s.out.rounding == Rounding::nearest);
  if (name == "div" || name == "rcp" || name == "sqrt") {
    s.require(is_rounded && !type.is_half());
    if (name == "div")
      return arithmetic(s, std::divides());
    return name == "rcp" ? arithmetic(s, reciprocal) : arithmetic(s, root);
  }

  s.out.saturates = type != f64 && s.take("sat");
  if (name == "add")
    return arithmetic(s, std::plus());
  if (name == "sub")
    return arithmetic(s, std::minus());
  if (name == "mul")
    return arithmetic(s, std::multiplies());
  s.require(is_rounded && (name == "fma" || name == "mad"));
  if (type.is_half() && s.take("relu"))
    return arithmetic(s, [](auto a, auto b, auto c) { return std::fdim(std::fma(a, b, c), decltype(a){0}); });
  return arithmetic(s, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

Handler decode_arithmetic(Statement& s) {
  const std::string_view name = s.opcode;
  if (s.take("approx"))
    return decode_approximation(s);
  if (name == "div" && s.out.type == f32 && s.take("full"))
    return approximation(s, std::divides());
  if (name == "min" || name == "max")
    return name == "min" ? decode_extremum<true>(s) : decode_extremum<false>(s);
  if (name == "neg")
    return arithmetic(s, std::negate());
  if (name == "abs")
    return arithmetic(s, [](auto a) { return std::abs(a); });
  if (name == "copysign" && !s.out.type.is_half()) {
    s.bind({s.out.type, s.out.type});
    return lanewise([](Op op, Word sign, Word magnitude) {
      const Word sign_bit = Word{1} << (op.type.bits() - 1);
      return (sign & sign_bit) | (magnitude & ~sign_bit);
    });
  }
  return decode_rounded(s);
}

} // namespace

bool decode_real(Statement& s) {
  s.out.type = s.take_type();
  s.out.run = decode_arithmetic(s);
  return true;
}

} // namespace perch::sim
