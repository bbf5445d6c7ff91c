#pragma once

#include "tests/sim/machine/warp.h"

#include <type_traits>

namespace perch::sim {

/// A register's bits in one lane.
using Word = uint64_t;
using Op = const Instruction&;

constexpr Mask all_lanes = ~Mask{0};

template <typename Compute>
void run_lanewise(Warp& warp, Op op, Mask lanes) {
  const Lanes& a = warp[op.sources[0]];
  const Lanes& b = warp[op.sources[1]];
  const Lanes& c = warp[op.sources[2]];
  const Lanes& d = warp[op.sources[3]];
  const auto compute = [&](unsigned lane) -> Word {
    if constexpr (std::is_invocable_v<Compute, Op, Word>)
      return Compute{}(op, a[lane]);
    else if constexpr (std::is_invocable_v<Compute, Op, Word, Word>)
      return Compute{}(op, a[lane], b[lane]);
    else if constexpr (std::is_invocable_v<Compute, Op, Word, Word, Word>)
      return Compute{}(op, a[lane], b[lane], c[lane]);
    else
      return Compute{}(op, a[lane], b[lane], c[lane], d[lane]);
  };
  Lanes& result = warp.registers[op.results[0]];
  if (lanes != all_lanes)
    return for_each_lane(lanes, [&](unsigned lane) { result[lane] = compute(lane); });
  // A temporary aliases nothing, which lets the loop vectorise.
  Lanes values;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    values[lane] = compute(lane);
  result = values;
}

/// The handler that applies `Word compute(Op, Word...)`, a lambda without captures, to each lane's sources.
template <typename Compute>
Handler lanewise(Compute /*compute*/) {
  return run_lanewise<Compute>;
}

inline bool truth(Word value, Operand predicate) {
  return ((value & 1) != 0) != predicate.negated;
}

/// Compares integers of the type.
inline bool less(Word a, Word b, Type type) {
  const unsigned spare = 64 - type.bits();
  const Word bias = type.is_signed() ? Word{1} << 63 : 0;
  return ((a << spare) ^ bias) < ((b << spare) ^ bias);
}

} // namespace perch::sim
