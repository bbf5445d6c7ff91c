// Logic, shifts and bit fields.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/lanewise.h"

#include <algorithm>

namespace perch::sim {
namespace {

Word low_bits(unsigned count) {
  return count >= 64 ? ~Word{0} : (Word{1} << count) - 1;
}

Word join(Word low, Word high) {
  return high << 32 | static_cast<uint32_t>(low);
}

Handler decode_logic(Statement& s, Type type) {
  s.require(type == pred || type.kind == Kind::bits);
  if (s.opcode == "not" || s.opcode == "cnot")
    s.bind({type});
  else
    s.bind({type, type});
  s.require(!s.out.sources[0].negated && !s.out.sources[1].negated);
  if (s.opcode == "and")
    return lanewise([](Op, Word a, Word b) { return a & b; });
  if (s.opcode == "or")
    return lanewise([](Op, Word a, Word b) { return a | b; });
  if (s.opcode == "xor")
    return lanewise([](Op, Word a, Word b) { return a ^ b; });
  if (s.opcode == "not")
    return lanewise([](Op, Word a) { return ~a; });
  return lanewise([](Op op, Word a) { return extend(a, op.type) == 0; });
}

Handler decode_truth_table(Statement& s, Type type) {
  s.require(type == b32);
  s.bind({type, type, type, type});
  return lanewise([](Op, Word a, Word b, Word c, Word table) {
    Word result = 0;
    for (unsigned row = 0; row < 8; ++row)
      if (table >> row & 1)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
}

// Amounts beyond the width shift everything out.
Handler decode_shift(Statement& s, Type type) {
  s.bind({type, b32});
  if (s.opcode == "shl")
    return lanewise([](Op, Word a, uint32_t amount) { return amount < 64 ? a << amount : 0; });
  if (type.is_signed())
    return lanewise([](Op op, Word a, uint32_t amount) {
      return static_cast<int64_t>(extend(a, op.type)) >> std::min(amount, 63U);
    });
  return lanewise(
      [](Op op, Word a, uint32_t amount) { return amount < 64 ? extend(a, op.type) >> amount : 0; });
}

Handler decode_funnel_shift(Statement& s, Type type) {
  s.require(type == b32);
  s.bind({type, type, b32});
  s.out.mode = s.take_one({"r", "l"});
  s.out.second_mode = s.take_one({"wrap", "clamp"});
  return lanewise([](Op op, Word a, Word b, uint32_t amount) {
    amount = op.second_mode ? std::min(amount, 32U) : amount % 32;
    return join(a, b) >> (op.mode ? 32 - amount : amount);
  });
}

Handler decode_permute(Statement& s, Type type) {
  s.require(type == b32);
  s.bind({type, type, type});
  s.out.mode = s.take_any({"", "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"}).value_or(0);
  return lanewise([](Op op, Word a, Word b, Word selector) {
    static constexpr uint16_t named_selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, {0x0000, 0x1111, 0x2222, 0x3333},
        {0x3210, 0x3211, 0x3222, 0x3333}, {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
    if (op.mode != 0)
      selector = named_selectors[op.mode - 1][selector & 3];
    Word result = 0;
    for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
      const Word byte = join(a, b) >> (selector & 7) * 8 & 0xff;
      result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << i * 8;
    }
    return result;
  });
}

Handler decode_count(Statement& s, Type type) {
  s.require(type == b32 || type == b64);
  s.bind({type});
  if (s.opcode == "popc")
    return lanewise([](Op op, Word a) { return std::popcount(extend(a, op.type)); });
  if (s.opcode == "clz")
    return lanewise([](Op op, Word a) { return op.type.bits() - std::bit_width(extend(a, op.type)); });
  return lanewise([](Op op, Word a) {
    Word reversed = 0;
    for (unsigned i = 0; i < op.type.bits(); ++i)
      reversed = reversed << 1 | (a >> i & 1);
    return reversed;
  });
}

Handler decode_find(Statement& s, Type type) {
  s.require(type.is_integer() && type.size >= 4);
  s.bind({type});
  s.out.mode = s.take("shiftamt");
  return lanewise([](Op op, Word a) -> Word {
    const unsigned width = std::bit_width(extend(less(a, 0, op.type) ? ~a : a, op.type));
    return op.mode && width != 0 ? op.type.bits() - width : width - 1;
  });
}

Handler decode_extract(Statement& s, Type type) {
  s.require(type.is_integer() && type.size >= 4);
  s.bind({type, b32, b32});
  return lanewise([](Op op, Word a, uint8_t start, uint8_t length) -> Word {
    if (length == 0)
      return 0;
    const unsigned end = std::min<unsigned>(start + length, op.type.bits());
    const Word inside = start < end ? low_bits(end - start) : 0;
    const bool is_negative = op.type.is_signed() && (a >> (end - 1) & 1);
    return (a >> start % 64 & inside) | (is_negative ? ~inside : 0);
  });
}

Handler decode_insert(Statement& s, Type type) {
  s.require(type == b32 || type == b64);
  s.bind({type, type, b32, b32});
  return lanewise([](Op, Word field, Word into, uint8_t start, uint8_t length) {
    if (start >= 64)
      return into;
    const Word inside = low_bits(length) << start;
    return (into & ~inside) | (field << start & inside);
  });
}

Handler decode_mask(Statement& s, Type type) {
  s.require(type == b32);
  s.bind({type, type});
  s.out.mode = s.take_one({"wrap", "clamp"});
  return lanewise([](Op op, uint32_t start, uint32_t length) {
    return op.mode ? low_bits(length) << std::min(start, 32U) : low_bits(length % 32) << start % 32;
  });
}

Handler decode_extension(Statement& s, Type type) {
  s.require(type.is_integer() && type.size == 4);
  s.bind({type, b32});
  s.out.mode = s.take_one({"wrap", "clamp"});
  return lanewise([](Op op, Word a, uint32_t length) -> Word {
    length = op.mode ? std::min(length, 32U) : length % 32;
    const bool is_negative = op.type.is_signed() && length != 0 && (a >> (length - 1) & 1);
    return is_negative ? a | ~low_bits(length) : a & low_bits(length);
  });
}

} // namespace

bool decode_bits(Statement& s) {
  static constexpr struct {
    std::string_view opcode;
    Handler (*decode)(Statement&, Type);
  } decoders[] = {
      {"and", decode_logic},    {"or", decode_logic},   {"xor", decode_logic},
      {"not", decode_logic},    {"cnot", decode_logic}, {"lop3", decode_truth_table},
      {"shl", decode_shift},    {"shr", decode_shift},  {"shf", decode_funnel_shift},
      {"prmt", decode_permute}, {"popc", decode_count}, {"clz", decode_count},
      {"brev", decode_count},   {"bfind", decode_find}, {"bfe", decode_extract},
      {"bfi", decode_insert},   {"bmsk", decode_mask},  {"szext", decode_extension},
  };
  for (const auto& decoder : decoders)
    if (decoder.opcode == s.opcode) {
      const Type type = s.out.type = s.take_type();
      s.require(!type.is_real() && (type.size > 1 || (type == pred && decoder.decode == decode_logic)));
      s.out.run = decoder.decode(s, type);
      return true;
    }
  return false;
}

} // namespace perch::sim
