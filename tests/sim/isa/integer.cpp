// Integer arithmetic. The low bits of a sum or product do not depend on the high ones, so those work on whole
// words.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/lanewise.h"

#include <algorithm>

namespace perch::sim {
namespace {

using Wide = __int128_t;

enum Part : uint8_t { low, high, wide };

Wide value_of(Word word, Type type) {
  return type.is_signed() ? Wide{static_cast<int64_t>(extend(word, type))} : Wide{extend(word, type)};
}

Word high_product(Word a, Word b, Type type) {
  return static_cast<__uint128_t>(value_of(a, type)) * value_of(b, type) >> type.bits();
}

Word saturate(Wide value) {
  return std::clamp<Wide>(value, INT32_MIN, INT32_MAX);
}

enum CarryFlags : uint8_t {
  takes_carry = 1,
  gives_carry = 2,
  subtracts = 4,
  adds_low_product = 8,
  adds_high_product = 16
};

/// The manual speaks of a borrow, but the hardware subtracts by adding the complement, which leaves the flag
/// set when nothing was borrowed. nvcc's 128-bit division depends on that: it follows subc.cc with addc.
void add_with_carry(Warp& warp, Op op, Mask lanes) {
  const Type word{Kind::unsigned_integer, op.type.size};
  for_each_lane(lanes, [&](unsigned lane) {
    Word a = warp[op.sources[0]][lane];
    Word b = warp[op.sources[1]][lane];
    if (op.mode & (adds_low_product | adds_high_product)) {
      a = op.mode & adds_low_product ? a * b : high_product(a, b, op.type);
      b = warp[op.sources[2]][lane];
    }
    Word& carry = warp.registers[carry_register][lane];
    const bool negates = (op.mode & subtracts) != 0;
    const Word carry_in = op.mode & takes_carry ? carry & 1 : Word{negates};
    const Wide sum = value_of(a, word) + value_of(negates ? ~b : b, word) + carry_in;
    warp.registers[op.results[0]][lane] = sum;
    if (op.mode & gives_carry)
      carry = sum >> word.bits() != 0;
  });
}

uint8_t take_carry_flags(Statement& s) {
  const uint8_t flags = (s.opcode.ends_with('c') ? takes_carry : 0) | (s.take("cc") ? gives_carry : 0);
  s.require(flags == 0 || s.out.type.size >= 4);
  return flags;
}

Handler decode_sum(Statement& s, Type type) {
  s.bind({type, type});
  const bool is_difference = s.opcode.starts_with("sub");
  if (const uint8_t flags = take_carry_flags(s)) {
    s.out.mode = flags | (is_difference ? subtracts : 0);
    return add_with_carry;
  }
  if (type.is_signed() && type.size == 4 && s.take("sat"))
    return is_difference ? lanewise([](Op op, Word a, Word b) {
      return saturate(value_of(a, op.type) - value_of(b, op.type));
    })
                         : lanewise([](Op op, Word a, Word b) {
                             return saturate(value_of(a, op.type) + value_of(b, op.type));
                           });
  return is_difference ? lanewise([](Op, Word a, Word b) { return a - b; })
                       : lanewise([](Op, Word a, Word b) { return a + b; });
}

/// A mul is a mad whose third source is left at zero.
void bind_product(Statement& s, Type type) {
  if (s.opcode.starts_with("mul"))
    s.bind({type, type});
  else
    s.bind({type, type, type});
}

Handler decode_product(Statement& s, Type type) {
  bind_product(s, type);
  const uint8_t part = s.take_one({"lo", "hi", "wide"});
  if (const uint8_t flags = s.opcode == "mul" ? 0 : take_carry_flags(s)) {
    s.require(part != wide);
    s.out.mode = flags | (part == low ? adds_low_product : adds_high_product);
    return add_with_carry;
  }
  if (part == low)
    return lanewise([](Op, Word a, Word b, Word c) { return a * b + c; });
  if (part == high)
    return lanewise([](Op op, Word a, Word b, Word c) { return high_product(a, b, op.type) + c; });
  s.require(type.size < 8);
  return lanewise([](Op op, Word a, Word b, Word c) { return extend(a, op.type) * extend(b, op.type) + c; });
}

Handler decode_product24(Statement& s, Type type) {
  s.require(type.size == 4);
  bind_product(s, type);
  s.out.mode = s.take_one({"lo", "hi"});
  return lanewise([](Op op, Word a, Word b, Word c) {
    const Type narrow{op.type.kind, 3};
    return (extend(a, narrow) * extend(b, narrow) >> (op.mode == high ? 16 : 0)) + c;
  });
}

// Division by zero has an unspecified result and does not trap.
Word divide(Word a, Word b, Type type) {
  a = extend(a, type);
  b = extend(b, type);
  if (b == 0)
    return ~Word{0};
  if (!type.is_signed())
    return a / b;
  return b == ~Word{0} ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
}

Handler decode_binary(Statement& s, Type type) {
  s.bind({type, type});
  if (s.opcode == "div")
    return lanewise([](Op op, Word a, Word b) { return divide(a, b, op.type); });
  if (s.opcode == "rem")
    return lanewise([](Op op, Word a, Word b) { return a - divide(a, b, op.type) * b; });
  if (s.opcode == "min")
    return lanewise([](Op op, Word a, Word b) { return less(a, b, op.type) ? a : b; });
  return lanewise([](Op op, Word a, Word b) { return less(a, b, op.type) ? b : a; });
}

/// dp4a and dp2a: c plus the products of a's bytes or halves with as many of b's bytes.
Handler decode_dot_product(Statement& s, Type type) {
  const bool of_halves = s.opcode == "dp2a";
  s.require(type.size == 4);
  s.out.type.size = of_halves ? 2 : 1;
  s.out.source_type = {s.take_type().kind, 1};
  s.out.mode = of_halves ? s.take_one({"lo", "hi"}) : uint8_t{low};
  s.bind({type, type, type});
  return lanewise([](Op op, Word a, Word b, Word c) {
    b >>= op.mode == high ? 16 : 0;
    for (unsigned i = 0; i < 4U / op.type.size; ++i)
      c += extend(a >> (i * op.type.bits()), op.type) * extend(b >> (i * 8), op.source_type);
    return c;
  });
}

Handler decode_arithmetic(Statement& s, Type type) {
  const std::string_view name = s.opcode;
  if (name == "add" || name == "sub" || name == "addc" || name == "subc")
    return decode_sum(s, type);
  if (name == "mul" || name == "mad" || name == "madc")
    return decode_product(s, type);
  if (name == "mul24" || name == "mad24")
    return decode_product24(s, type);
  if (name == "div" || name == "rem" || name == "min" || name == "max")
    return decode_binary(s, type);
  if (name == "dp4a" || name == "dp2a")
    return decode_dot_product(s, type);
  if (name == "sad") {
    s.bind({type, type, type});
    return lanewise([](Op op, Word a, Word b, Word c) { return c + (less(a, b, op.type) ? b - a : a - b); });
  }
  s.require((name == "neg" || name == "abs") && type.is_signed());
  s.bind({type});
  return name == "neg" ? lanewise([](Op, Word a) { return -a; })
                       : lanewise([](Op op, Word a) { return less(a, 0, op.type) ? -a : a; });
}

} // namespace

bool decode_integer(Statement& s) {
  if (!s.peek_type().is_integer() || s.peek_type().size == 1)
    return false;
  s.out.type = s.take_type();
  s.out.run = decode_arithmetic(s, s.out.type);
  return true;
}

} // namespace perch::sim
