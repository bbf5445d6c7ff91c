// Loads, stores and atomics.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/real.h"
#include "tests/sim/machine/access.h"

#include <cstring>

namespace perch::sim {
namespace {

static_assert(std::endian::native == std::endian::little);

enum LoadMode : uint8_t { of_value, of_argument };

template <typename Element>
void load(Warp& warp, Op op, Mask lanes) {
  const Pointers from = access_memory(warp, op, lanes, static_cast<Use>(op.mode), op.second_mode == of_value);
  for (unsigned i = 0; i < op.count; ++i)
    for_each_lane(lanes, [&](unsigned lane) {
      Element element;
      std::memcpy(&element, from[lane] + i * sizeof element, sizeof element);
      warp.registers[op.results[i]][lane] = extend(element, op.type);
    });
}

template <typename Element>
void store(Warp& warp, Op op, Mask lanes) {
  const Pointers to = access_memory(warp, op, lanes, static_cast<Use>(op.mode), false);
  for (unsigned i = 0; i < op.count; ++i)
    for_each_lane(lanes, [&](unsigned lane) {
      std::memcpy(to[lane] + i * sizeof(Element), &warp[op.sources[i]][lane], sizeof(Element));
    });
}

/// True for a volatile or ordered access, which may meet others of its kind without a race.
bool take_ordering(Statement& s) {
  s.take_any({"cta", "gpu", "sys"});
  return !s.take("weak") && s.take_any({"volatile", "relaxed", "acquire", "release", "acq_rel"});
}

void take_cache_hints(Statement& s) {
  s.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  s.take_any(
      {"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  s.take_any({"L2::64B", "L2::128B", "L2::256B"});
}

/// Takes what loads and stores share, and returns the registers.
const std::vector<Term>& bind_transfer(Statement& s, size_t address, size_t values) {
  s.expect_arguments(2);
  take_cache_hints(s);
  s.out.type = s.take_type();
  if (const auto vector = s.take_any({"v2", "v4"}))
    s.out.count = 2 << *vector;
  s.require(s.out.type != pred && s.out.type.size * s.out.count <= 16);
  s.bind_address(address);
  const Argument& argument = s.arguments[values];
  if (argument.terms.size() != s.out.count || argument.shape == Argument::Shape::address)
    s.fail(concat("expected ", unsigned{s.out.count}, " values for"));
  return argument.terms;
}

Handler decode_load(Statement& s) {
  s.out.space = s.take_space();
  // An argument may be undefined: a compiler leaves unwritten what the callee does not use.
  s.out.second_mode = s.out.space == Space::parameter ? of_argument : of_value;
  const bool is_noncoherent = s.opcode == "ldu" || (s.out.space == Space::global && s.take("nc"));
  const Use coherent = take_ordering(s) ? Use::atomic_read : Use::read;
  s.out.mode = static_cast<uint8_t>(is_noncoherent ? Use::noncoherent_read : coherent);
  const auto& values = bind_transfer(s, 1, 0);
  for (size_t i = 0; i < values.size(); ++i)
    s.out.results[i] = s.result(values[i]);
  static constexpr Handler by_size[] = {load<uint8_t>, load<uint16_t>, load<uint32_t>, load<uint64_t>};
  return by_size[std::countr_zero(s.out.type.size)];
}

Handler decode_store(Statement& s) {
  s.out.space = s.take_space();
  s.require(s.out.space != Space::constant);
  s.out.mode = static_cast<uint8_t>(take_ordering(s) ? Use::atomic_write : Use::write);
  const auto& values = bind_transfer(s, 0, 1);
  for (size_t i = 0; i < values.size(); ++i)
    s.out.sources[i] = s.source(values[i], s.out.type);
  static constexpr Handler by_size[] = {store<uint8_t>, store<uint16_t>, store<uint32_t>, store<uint64_t>};
  return by_size[std::countr_zero(s.out.type.size)];
}

enum class Atomic : uint8_t { add, bit_and, bit_or, bit_xor, min, max, inc, dec, exchange, compare_and_swap };

Word add_reals(Op op, Word a, Word b) {
  if (op.type == f64)
    return std::bit_cast<Word>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
  if (op.type == f32) {
    const bool flushes = op.space != Space::shared;
    return pack_single(unpack_single(a, flushes) + unpack_single(b, flushes), flushes);
  }
  Word sum = 0;
  for (unsigned shift = 0; shift < op.type.bits(); shift += 16)
    sum |=
        pack_half(unpack_half(a >> shift, op.type.kind) + unpack_half(b >> shift, op.type.kind), op.type.kind)
        << shift;
  return sum;
}

Word updated(Op op, Word old, Word b, Word c) {
  switch (static_cast<Atomic>(op.mode)) {
  case Atomic::add:
    return op.type.is_real() ? add_reals(op, old, b) : old + b;
  case Atomic::bit_and:
    return old & b;
  case Atomic::bit_or:
    return old | b;
  case Atomic::bit_xor:
    return old ^ b;
  case Atomic::min:
    return less(old, b, op.type) ? old : b;
  case Atomic::max:
    return less(old, b, op.type) ? b : old;
  case Atomic::inc:
    return less(old, b, op.type) ? old + 1 : 0;
  case Atomic::dec:
    return old == 0 || less(b, old, op.type) ? b : old - 1;
  case Atomic::exchange:
    return b;
  case Atomic::compare_and_swap:
    break;
  }
  return old == extend(b, op.type) ? c : old;
}

void update(Warp& warp, Op op, Mask lanes) {
  const bool needs_value = static_cast<Atomic>(op.mode) != Atomic::exchange;
  const Pointers places = access_memory(warp, op, lanes, Use::atomic_write, needs_value);
  for_each_lane(lanes, [&](unsigned lane) {
    Word old = 0;
    std::memcpy(&old, places[lane], op.type.size);
    const Word value = updated(op, old, warp[op.sources[0]][lane], warp[op.sources[1]][lane]);
    std::memcpy(places[lane], &value, op.type.size);
    warp.registers[op.results[0]][lane] = old;
  });
}

Handler decode_atomic(Statement& s) {
  take_ordering(s);
  s.out.space = s.take_space();
  const Type type = s.out.type = s.take_type();
  s.out.mode = s.take_one({"add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"});
  const auto operation = static_cast<Atomic>(s.out.mode);
  s.require(type.size > 1 && (!type.is_real() || operation == Atomic::add) &&
            type.is_half() == s.take("noftz"));
  s.require(s.out.space == Space::generic || s.out.space == Space::global || s.out.space == Space::shared);

  const size_t address = s.opcode == "atom" ? 1 : 0;
  const size_t sources = operation == Atomic::compare_and_swap ? 2 : 1;
  s.expect_arguments(address + 1 + sources);
  if (address != 0)
    s.out.results[0] = s.result(s.single(0));
  s.bind_address(address);
  for (size_t i = 0; i < sources; ++i)
    s.out.sources[i] = s.source(s.single(address + 1 + i), type);
  return update;
}

void note_fence(Warp& warp, Op /*op*/, Mask lanes) {
  const Fence fence{++warp.block.memory.clock, warp.block.last_barrier};
  for_each_lane(lanes, [&](unsigned lane) { warp.fences[lane] = fence; });
}

/// Every access takes effect at once, so a fence matters only to the check for races between blocks.
Handler decode_fence(Statement& s) {
  const bool releases = !s.take("acquire");
  s.take_any({"sc", "acq_rel", "release"});
  const bool leaves_block = s.take_one({"cta", "gl", "gpu", "sys"}) != 0;
  s.expect_arguments(0);
  if (releases && leaves_block)
    return note_fence;
  return [](Warp&, Op, Mask) {};
}

} // namespace

bool decode_memory(Statement& s) {
  if (s.opcode == "ld" || s.opcode == "ldu")
    s.out.run = decode_load(s);
  else if (s.opcode == "st")
    s.out.run = decode_store(s);
  else if (s.opcode == "atom" || s.opcode == "red")
    s.out.run = decode_atomic(s);
  else if (s.opcode == "membar" || s.opcode == "fence")
    s.out.run = decode_fence(s);
  return s.out.run != nullptr;
}

} // namespace perch::sim
