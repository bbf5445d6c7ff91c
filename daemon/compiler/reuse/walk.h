// Visits every field of a plain struct without naming any, so that no key or codec can fall behind one.
#pragma once

#include "daemon/compiler/nest/decline.h"

#include <array>
#include <optional>
#include <type_traits>
#include <vector>

namespace perch::compiler {

/// How many elements a vector or an optional has. A visitor that changes it resizes them.
struct Count {
  std::size_t value;
};

/// Goes through structs, arrays, vectors and optionals, and calls `visit` on all else, in a fixed order. A
/// field of a type that `visit` does not take stops the build.
template <typename T, typename Visitor>
void walk(T& value, Visitor&& visit);

namespace walking {

struct Anything {
  template <typename T>
  operator T() const;
};

template <typename T, typename... Fields>
constexpr std::size_t count_fields() {
  if constexpr (requires { T{Fields{}..., Anything{}}; })
    return count_fields<T, Fields..., Anything>();
  else
    return sizeof...(Fields);
}

void each(auto& visit, auto&... fields) {
  (walk(fields, visit), ...);
}

template <typename T>
void into(T& value, auto& visit) {
  if constexpr (!std::is_aggregate_v<T>) {
    visit(value);
  } else {
    constexpr std::size_t fields = count_fields<T>();
    static_assert(fields >= 1 && fields <= 24, "add a line below");
    // NOLINTBEGIN(bugprone-macro-parentheses)
#define PERCH_WALK_FIELDS(number, ...)                                                                       \
  if constexpr (fields == number) {                                                                          \
    auto& [__VA_ARGS__] = value;                                                                             \
    each(visit, __VA_ARGS__);                                                                                \
  }
    // NOLINTEND(bugprone-macro-parentheses)
    PERCH_WALK_FIELDS(1, a)
    PERCH_WALK_FIELDS(2, a, b)
    PERCH_WALK_FIELDS(3, a, b, c)
    PERCH_WALK_FIELDS(4, a, b, c, d)
    PERCH_WALK_FIELDS(5, a, b, c, d, e)
    PERCH_WALK_FIELDS(6, a, b, c, d, e, f)
    PERCH_WALK_FIELDS(7, a, b, c, d, e, f, g)
    PERCH_WALK_FIELDS(8, a, b, c, d, e, f, g, h)
    PERCH_WALK_FIELDS(9, a, b, c, d, e, f, g, h, i)
    PERCH_WALK_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
    PERCH_WALK_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
    PERCH_WALK_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
    PERCH_WALK_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
    PERCH_WALK_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
    PERCH_WALK_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
    PERCH_WALK_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    PERCH_WALK_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
    PERCH_WALK_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
    PERCH_WALK_FIELDS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
    PERCH_WALK_FIELDS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
    PERCH_WALK_FIELDS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
    PERCH_WALK_FIELDS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
    PERCH_WALK_FIELDS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
    PERCH_WALK_FIELDS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef PERCH_WALK_FIELDS
  }
}

void into(Decline& why, auto& visit) {
  auto& [reason, message, hint, final] = why;
  each(visit, reason, message, hint, final);
}

template <typename T, std::size_t Size>
void into(std::array<T, Size>& elements, auto& visit) {
  for (T& element : elements)
    walk(element, visit);
}

template <typename T>
void into(std::vector<T>& elements, auto& visit) {
  Count count{elements.size()};
  visit(count);
  elements.resize(count.value);
  for (T& element : elements)
    walk(element, visit);
}

template <typename T>
void into(std::optional<T>& maybe, auto& visit) {
  Count count{maybe ? 1U : 0U};
  visit(count);
  if (count.value == 0)
    return maybe.reset();
  if constexpr (std::is_same_v<T, Decline>)
    walk(maybe ? *maybe : maybe.emplace("", ""), visit);
  else
    walk(maybe ? *maybe : maybe.emplace(), visit);
}

} // namespace walking

template <typename T, typename Visitor>
void walk(T& value, Visitor&& visit) {
  walking::into(value, visit);
}

/// Calls `visit` on the fields of one type only.
template <typename Field>
void walk_only(auto& value, auto visit) {
  walk(value, [&]<typename Found>(Found& field) {
    if constexpr (std::is_same_v<Found, Field>)
      visit(field);
  });
}

} // namespace perch::compiler
