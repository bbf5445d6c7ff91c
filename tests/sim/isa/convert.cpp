// cvt. Values pass through long double, which holds every source exactly, so each conversion rounds once.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/real.h"

namespace perch::sim {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

enum Mode : uint8_t { to_integral = 1, rectified = 2 };

long double source_value(Op op, Word bits) {
  const Type type = op.source_type;
  if (type.is_real()) {
    const double value = unpack(bits, type, op.flushes && type == f32);
    return op.mode & to_integral ? std::nearbyint(value) : value;
  }
  if (type.is_signed())
    return static_cast<int64_t>(extend(bits, type));
  return extend(bits, type);
}

Word to_real(Op op, long double value) {
  if (op.saturates)
    value = clamp_to_unit(value);
  if (op.mode & rectified && value < 0)
    value = 0;
  if (op.type == f64)
    return std::bit_cast<Word>(static_cast<double>(value));
  return op.type == f32 ? pack_single(static_cast<float>(value), op.flushes) : pack_half(value, op.type.kind);
}

/// Clamps an integral value to the result's range.
Word to_integer(Op op, long double value) {
  const Word top_bit = Word{1} << (op.type.bits() - 1);
  if (std::isnan(value))
    return op.source_type == f64 || op.type.size == 8 ? extend(top_bit, op.type) : 0;
  const Word most = op.type.is_signed() ? top_bit - 1 : top_bit | (top_bit - 1);
  const int64_t least = op.type.is_signed() ? static_cast<int64_t>(~most) : 0;
  if (value >= most)
    return most;
  if (value <= least)
    return least;
  return op.type.is_signed() ? static_cast<int64_t>(value) : static_cast<Word>(value);
}

/// PTX demands a rounding modifier exactly where a conversion can round.
void take_rounding(Statement& s, Type to, Type from) {
  if (from.is_real() && (to == from || !to.is_real())) {
    const auto mode = s.take_any({"rni", "rzi", "rmi", "rpi"});
    s.require(mode || to == from);
    s.out.rounding = static_cast<Rounding>(mode.value_or(0));
    s.out.mode = mode ? to_integral : 0;
  } else if (to.is_real() && (!from.is_real() || to.is_half() || to.size < from.size)) {
    s.require(s.take_rounding());
  }
}

} // namespace

bool decode_conversion(Statement& s) {
  if (s.opcode != "cvt")
    return false;
  const Type to = s.out.type = s.take_type();
  const Type from = s.out.source_type = s.take_type();
  s.require((to.is_real() || to.is_integer()) && (from.is_real() || from.is_integer()));
  take_rounding(s, to, from);
  s.out.flushes = (to == f32 || from == f32) && s.take("ftz");
  s.out.saturates = s.take("sat");
  s.out.mode |= to.is_half() && s.take("relu") ? rectified : 0;

  if (to.is_half() && to.size == 4) {
    s.require(from == f32);
    s.bind({from, from});
    s.out.run = lanewise([](Op op, Word upper, Word lower) {
      return to_real(op, source_value(op, upper)) << 16 | to_real(op, source_value(op, lower));
    });
    return true;
  }
  s.bind({from});
  if (to.is_real())
    s.out.run = lanewise([](Op op, Word a) { return to_real(op, source_value(op, a)); });
  else if (from.is_real() || s.out.saturates)
    s.out.run = lanewise([](Op op, Word a) { return to_integer(op, source_value(op, a)); });
  else
    s.out.run = lanewise([](Op op, Word a) { return extend(extend(a, op.source_type), op.type); });
  return true;
}

} // namespace perch::sim
