// Moves between registers, and the arithmetic of addresses.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/lanewise.h"

namespace perch::sim {
namespace {

void unpack_elements(Warp& warp, Op op, Mask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const Word packed = warp[op.sources[0]][lane];
    for (unsigned i = 0; i < op.count; ++i)
      warp.registers[op.results[i]][lane] = packed >> (i * op.type.bits());
  });
}

Handler decode_packing(Statement& s, Type whole) {
  const bool unpacks = s.arguments[0].shape == Argument::Shape::vector;
  const auto& elements = s.arguments[unpacks ? 0 : 1].terms;
  s.require(whole.kind == Kind::bits && (elements.size() == 2 || elements.size() == 4) &&
            whole.size >= elements.size());
  s.out.count = elements.size();
  s.out.type = {Kind::bits, static_cast<uint8_t>(whole.size / elements.size())};
  if (unpacks) {
    s.out.sources[0] = s.source(s.single(1), whole);
    for (size_t i = 0; i < elements.size(); ++i)
      s.out.results[i] = s.result(elements[i]);
    return unpack_elements;
  }
  s.out.results[0] = s.result(s.single(0));
  for (size_t i = 0; i < elements.size(); ++i)
    s.out.sources[i] = s.source(elements[i], s.out.type);
  return lanewise([](Op op, Word a, Word b, Word c, Word d) {
    Word packed = 0;
    for (const Word element : {d, c, b, a})
      packed = packed << op.type.bits() | extend(element, op.type);
    return packed;
  });
}

/// The result is the second operand, or its address if it is a variable, plus `displacement`.
Handler decode_displaced(Statement& s, Type type, uint64_t displacement) {
  s.expect_arguments(2);
  const Term& from = s.single(1);
  s.out.results[0] = s.result(s.single(0));
  s.out.sources[0] = from.is == Term::Is::variable ? from.operand : s.source(from, type);
  // Adding one negates a predicate, of which only the low bit counts.
  s.out.offset = from.offset + displacement + s.out.sources[0].negated;
  return lanewise([](Op op, Word a) { return a + op.offset; });
}

Handler decode_mov(Statement& s) {
  const Type type = s.take_type();
  s.expect_arguments(2);
  if (s.arguments[0].shape == Argument::Shape::vector || s.arguments[1].shape == Argument::Shape::vector)
    return decode_packing(s, type);
  if (s.single(1).is == Term::Is::function) {
    Term& from = s.arguments[1].terms[0];
    from = {.is = Term::Is::number, .number = {.bits = take_address(s.program, *from.function)}};
  }
  return decode_displaced(s, type, 0);
}

Handler decode_cvta(Statement& s) {
  const bool leaves_generic = s.take("to");
  const Space space = s.take_space();
  s.require(space != Space::generic && s.take("u64"));
  return decode_displaced(s, b64, leaves_generic ? -window(space) : window(space));
}

Handler decode_space_test(Statement& s) {
  s.out.space = s.take_space();
  s.require(s.out.space == Space::global || s.out.space == Space::shared || s.out.space == Space::local);
  s.bind({b64});
  return lanewise([](Op op, Word address) {
    return op.space == Space::global
               ? address >= DeviceMemory::first_address || (address != 0 && address >> window_shift == 0)
               : address >> window_shift == static_cast<Word>(op.space);
  });
}

} // namespace

bool decode_move(Statement& s) {
  if (s.opcode == "mov")
    s.out.run = decode_mov(s);
  else if (s.opcode == "cvta")
    s.out.run = decode_cvta(s);
  else if (s.opcode == "isspacep")
    s.out.run = decode_space_test(s);
  return s.out.run != nullptr;
}

} // namespace perch::sim
