// Comparison and selection.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/real.h"

namespace perch::sim {
namespace {

/// A comparison is the set of outcomes that make it true.
enum Outcome : uint8_t { below = 1, equal = 2, above = 4, unordered = 8 };

enum Combination : uint8_t { with_or, with_and, with_xor };

Outcome compare_reals(double a, double b) {
  if (std::isunordered(a, b))
    return unordered;
  if (a == b)
    return equal;
  return a < b ? below : above;
}

Outcome compare_integers(Word a, Word b, Type type) {
  if (less(a, b, type))
    return below;
  return less(b, a, type) ? above : equal;
}

bool holds(Op op, Word a, Word b) {
  const Type type = op.source_type;
  return (op.mode & (type.is_real() ? compare_reals(unpack(a, type, op.flushes), unpack(b, type, op.flushes))
                                    : compare_integers(a, b, type))) != 0;
}

bool combine(Op op, bool comparison, Word predicate) {
  const bool other = truth(predicate, op.sources[2]);
  if (op.second_mode == with_or)
    return comparison || other;
  return op.second_mode == with_and ? comparison && other : comparison != other;
}

/// The second result is the opposite comparison, or for a packed pair the comparison of the upper halves.
void set_predicates(Warp& warp, Op op, Mask lanes) {
  const bool is_pair = op.source_type.is_half() && op.source_type.size == 4;
  for_each_lane(lanes, [&](unsigned lane) {
    const Word a = warp[op.sources[0]][lane];
    const Word b = warp[op.sources[1]][lane];
    const Word c = warp[op.sources[2]][lane];
    const bool first = holds(op, a, b);
    warp.registers[op.results[0]][lane] = combine(op, first, c);
    warp.registers[op.results[1]][lane] = combine(op, is_pair ? holds(op, a >> 16, b >> 16) : !first, c);
  });
}

uint8_t take_comparison(Statement& s, Type type) {
  // Listed so that a name's position, plus one, is its set of outcomes.
  if (type.is_real())
    return 1 + s.take_one({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu",
                           "neu", "geu"});
  if (type.kind == Kind::bits)
    return s.take_one({"eq", "ne"}) == 0 ? equal : below | above;
  if (const auto name = type.is_signed() ? std::nullopt : s.take_any({"lo", "eq", "ls", "hi", "ne", "hs"}))
    return 1 + *name;
  return 1 + s.take_one({"lt", "eq", "le", "gt", "ne", "ge"});
}

/// Without a combination, the comparison is ORed with the default operand, zero.
void bind_comparison(Statement& s) {
  const Type type = s.out.source_type = s.take_type();
  s.require(type.size > 1);
  s.out.mode = take_comparison(s, type);
  s.out.flushes = type.is_real() && type != f64 && s.take("ftz");
  const auto combination = s.take_any({"or", "and", "xor"});
  s.out.second_mode = combination.value_or(with_or);
  s.expect_arguments(combination ? 4 : 3);
  s.bind_result_pair();
  s.out.sources[0] = s.source(s.single(1), type);
  s.out.sources[1] = s.source(s.single(2), type);
  if (combination)
    s.out.sources[2] = s.source(s.single(3), pred);
}

Handler decode_set_predicate(Statement& s) {
  bind_comparison(s);
  if (s.arguments.size() == 4 || s.out.results[1] != sink_register)
    return set_predicates;
  if (s.out.source_type.is_real())
    return lanewise([](Op op, Word a, Word b) { return holds(op, a, b); });
  return lanewise(
      [](Op op, Word a, Word b) { return (op.mode & compare_integers(a, b, op.source_type)) != 0; });
}

Handler decode_set(Statement& s) {
  s.out.type = s.take_type();
  bind_comparison(s);
  s.require(s.out.type.size == 4 && !s.out.type.is_half() && !s.out.source_type.is_half());
  return lanewise([](Op op, Word a, Word b, Word c) -> Word {
    const Word yes = op.type == f32 ? std::bit_cast<uint32_t>(1.0F) : UINT32_MAX;
    return combine(op, holds(op, a, b), c) ? yes : 0;
  });
}

Handler decode_select_by_sign(Statement& s) {
  const Type type = s.take_type();
  s.out.source_type = s.take_type();
  s.require(s.out.source_type == f32 || s.out.source_type == Type{Kind::signed_integer, 4});
  s.out.flushes = s.take("ftz");
  s.out.mode = equal | above;
  s.bind({type, type, s.out.source_type});
  return lanewise([](Op op, Word a, Word b, Word c) { return holds(op, c, 0) ? a : b; });
}

Handler decode_test(Statement& s) {
  s.out.type = s.take_type();
  s.require(s.out.type.kind == Kind::floating);
  s.out.mode = s.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  s.bind({s.out.type});
  return lanewise([](Op op, Word a) {
    const int kind =
        op.type == f32 ? std::fpclassify(unpack_single(a, false)) : std::fpclassify(std::bit_cast<double>(a));
    // PTX counts zero as normal.
    const bool answers[] = {
        kind != FP_NAN && kind != FP_INFINITE, kind == FP_INFINITE, kind != FP_NAN, kind == FP_NAN,
        kind == FP_NORMAL || kind == FP_ZERO,  kind == FP_SUBNORMAL};
    return answers[op.mode];
  });
}

} // namespace

bool decode_comparison(Statement& s) {
  if (s.opcode == "setp") {
    s.out.run = decode_set_predicate(s);
  } else if (s.opcode == "set") {
    s.out.run = decode_set(s);
  } else if (s.opcode == "slct") {
    s.out.run = decode_select_by_sign(s);
  } else if (s.opcode == "testp") {
    s.out.run = decode_test(s);
  } else if (s.opcode == "selp") {
    const Type type = s.take_type();
    s.bind({type, type, pred});
    s.out.run = lanewise([](Op op, Word a, Word b, Word c) { return truth(c, op.sources[2]) ? a : b; });
  }
  return s.out.run != nullptr;
}

} // namespace perch::sim
