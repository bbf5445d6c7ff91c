// Scalar C++ with one defined result for all inputs, so that a kernel must agree with the host bit for bit.
#pragma once

#include "portable.h"

namespace samples {

DEVICE inline U64 mix(U64 hash, U64 value) {
  return (hash << 7 | hash >> 57) * 0x9e3779b97f4a7c15 + value;
}

template <typename... Values>
DEVICE U64 digest(Values... values) {
  U64 hash = 0;
  ((hash = mix(hash, static_cast<U64>(values))), ...);
  return hash;
}

template <typename Unsigned, typename Signed>
DEVICE U64 integers(U64 x, U64 y, U64 z) {
  constexpr unsigned width = sizeof(Unsigned) * 8;
  const auto a = static_cast<Unsigned>(x);
  const auto b = static_cast<Unsigned>(y);
  const auto p = static_cast<Signed>(x);
  const auto q = static_cast<Signed>(y);
  const unsigned shift = z % width;
  return digest(Unsigned(a + b), Signed(a - b), Unsigned(U64{a} * b + z), b ? a / b : 0, b ? a % b : 0,
                q != 0 && q != -1 ? p / q : 0, q != 0 && q != -1 ? p % q : 0, a / 7, p / 10, p % 3,
                p >> shift, a >> shift, Unsigned(U64{a} << shift),
                Unsigned(a >> shift | U64{a} << (width - shift) % width), a < b ? a : b, p < q ? q : p,
                p < 0 ? -U64(p) : p, a >> 3 & 7, Signed(U64{a} << 2) >> 5, ~a & b, a <= b, p >= q,
                (a == b) != (p < 0), Unsigned(a + b) < a ? Unsigned(-1) : Unsigned(a + b));
}

DEVICE inline U64 wide_integers(U64 x, U64 y, U64 z) {
  const U128 a = U128{x} << 64 | y;
  const U128 b = z & 1 ? U128{y} << 64 | z : U128{z} + 1;
  const auto both = [](U128 value) { return digest(value, value >> 64); };
  return digest(both(a + b), both(a - b), both(a * b), both(a / b), both(a % b), both(a << z % 128),
                both(S128(a) >> z % 128), both(S128(S64(x)) * S64(y)), a < b, S128(a) < S128(b));
}

DEVICE inline U64 bit_counts(U64 x, U64 y, U64 /*z*/) {
#ifdef __CUDACC__
  return digest(__popcll(x), __popc(y), __clzll(x | 1), __clz(y | 1), __ffsll(x), __byte_perm(y, 0, 0x123));
#else
  return digest(__builtin_popcountll(x), __builtin_popcount(y), __builtin_clzll(x | 1), __builtin_clz(y | 1),
                __builtin_ffsll(x), __builtin_bswap32(y));
#endif
}

template <typename Real, typename Bits>
DEVICE U64 reals(U64 x, U64 y, U64 z) {
  const auto a = same_bits<Real>(Bits(x >> (64 - 8 * sizeof(Bits))));
  const auto b = same_bits<Real>(Bits(y >> (64 - 8 * sizeof(Bits))));
  const auto bits = [](double value) {
    return value != value ? 0 : same_bits<U64>(value);
  }; // NOLINT(misc-redundant-expression)
  const auto within = [&](Real low, Real high) { return a > low && a < high ? a : 0; };
  return digest(bits(a + b), bits(a - b), bits(a * b), bits(a / b), bits(a * b + a), bits(-a), bits(float(a)),
                bits(Real(z)), bits(Real(S64(z))), bits(Real(S32(z))), bits(Real(U8(z))), a < b, a >= b,
                a != b, !(a > b), S32(within(-2e9, 2e9)), U64(within(0, 1e19)), S64(within(-9e18, 9e18)),
                S8(within(-128, 127)));
}

struct Record {
  double weight;
  S8 tag;
  S16 items[5];
};

DEVICE inline __attribute__((noinline)) Record shuffled(Record record, U8 index, bool flip) {
  record.items[index % 5] = static_cast<S16>(flip ? -record.tag : record.tag);
  record.weight *= 0.5;
  return record;
}

DEVICE inline __attribute__((noinline)) void count_paths(U32 depth, U64* count) {
  U64 below = 1;
  if (depth > 1) {
    count_paths(depth - 1, &below);
    count_paths(depth - 2, &below);
  }
  *count += below;
}

DEVICE inline U64 calls(U64 x, U64 y, U64 z) {
  Record record{static_cast<double>(U32(x)), S8(y), {1, 2, 3, 4, S16(z)}};
  record = shuffled(shuffled(record, x, y & 1), y, z & 1);
  count_paths(z % 7, &x);
  return digest(record.weight, record.items[z % 5], x);
}

DEVICE constexpr S16 steps[] = {3, -1, 4, -1, 5, -9, 2, 6};

DEVICE inline U64 control(U64 x, U64 y, U64 z) {
  U8 scratch[24] = {};
  for (U64 i = 0; i < z % 23; ++i, x /= 3) {
    switch (x % 8) {
    case 0:
      y += steps[y % 8];
      break;
    case 1:
      continue;
    case 2:
      y ^= y >> 9;
      [[fallthrough]];
    case 3:
      scratch[y % 24] += i;
      break;
    case 4:
      while (y % 4 == 2)
        y /= 2;
      break;
    case 5:
      if (y % 16 == 0)
        return i;
      break;
    default:
      y = y * 5 + scratch[x % 24];
    }
    ++y;
  }
  return digest(y, scratch[z % 24]);
}

} // namespace samples

// The kernel's name, and the function that it applies.
#define SCALAR_SAMPLES(X)                                                                                    \
  X(integers8, (samples::integers<samples::U8, samples::S8>))                                                \
  X(integers16, (samples::integers<samples::U16, samples::S16>))                                             \
  X(integers32, (samples::integers<samples::U32, samples::S32>))                                             \
  X(integers64, (samples::integers<samples::U64, samples::S64>))                                             \
  X(integers128, samples::wide_integers)                                                                     \
  X(bit_counts, samples::bit_counts)                                                                         \
  X(floats, (samples::reals<float, samples::U32>))                                                           \
  X(doubles, (samples::reals<double, samples::U64>))                                                         \
  X(calls, samples::calls)                                                                                   \
  X(control, samples::control)
