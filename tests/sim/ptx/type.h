#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace perch::sim {

enum class Kind : uint8_t { predicate, bits, unsigned_integer, signed_integer, floating, half, brain_half };

/// One of PTX's fundamental types. A half type of four bytes is a packed pair.
struct Type {
  Kind kind = Kind::bits;
  uint8_t size = 0;

  bool operator==(const Type&) const = default;
  unsigned bits() const { return size * 8U; }
  bool is_signed() const { return kind == Kind::signed_integer; }
  bool is_integer() const { return kind == Kind::unsigned_integer || is_signed(); }
  bool is_half() const { return kind == Kind::half || kind == Kind::brain_half; }
  bool is_real() const { return kind == Kind::floating || is_half(); }
};

constexpr Type pred{Kind::predicate, 1};
constexpr Type b32{Kind::bits, 4};
constexpr Type b64{Kind::bits, 8};
constexpr Type f32{Kind::floating, 4};
constexpr Type f64{Kind::floating, 8};

/// Takes a name without its dot.
inline std::optional<Type> type_named(std::string_view name) {
  using enum Kind;
  static constexpr struct {
    std::string_view name;
    Type type;
  } types[] = {
      {"pred", pred},
      {"b8", {bits, 1}},
      {"b16", {bits, 2}},
      {"b32", b32},
      {"b64", b64},
      {"u8", {unsigned_integer, 1}},
      {"u16", {unsigned_integer, 2}},
      {"u32", {unsigned_integer, 4}},
      {"u64", {unsigned_integer, 8}},
      {"s8", {signed_integer, 1}},
      {"s16", {signed_integer, 2}},
      {"s32", {signed_integer, 4}},
      {"s64", {signed_integer, 8}},
      {"f32", f32},
      {"f64", f64},
      {"f16", {half, 2}},
      {"f16x2", {half, 4}},
      {"bf16", {brain_half, 2}},
      {"bf16x2", {brain_half, 4}},
  };
  for (const auto& entry : types)
    if (entry.name == name)
      return entry.type;
  return std::nullopt;
}

/// The value of the type's low bits, extended to 64 by its signedness.
inline uint64_t extend(uint64_t value, Type type) {
  const unsigned spare = 64 - type.bits();
  return type.is_signed() ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
}

} // namespace perch::sim
