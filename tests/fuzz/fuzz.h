// A fuzzer is one file that defines `check` and `seeds`. scripts/fuzz links it with libfuzzer.cpp, and the
// ordinary build with replay.cpp.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace perch::fuzz {

/// Gives any bytes to the parsers, and requires what must hold of whatever they accept.
void check(std::string_view input);

/// Valid inputs, from the encoders, so that they follow the formats as those grow.
std::vector<std::string> seeds();

inline void require(bool holds, const std::source_location where = std::source_location::current()) {
  if (holds)
    return;
  std::fprintf(stderr, "%s:%u: a property does not hold\n", where.file_name(), where.line());
  std::abort();
}

/// Whatever `decode` accepts can be encoded, and those bytes decode to something with the same encoding.
/// Returns what it made of the input.
auto require_round_trip(std::string_view input, auto decode) {
  auto value = decode(input);
  require(value || !value.error().empty());
  if (value) {
    const std::string bytes = encode(*value);
    const auto again = decode(bytes);
    require(again && encode(*again) == bytes);
  }
  return value;
}

} // namespace perch::fuzz
