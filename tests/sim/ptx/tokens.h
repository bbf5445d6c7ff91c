#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace perch::sim {

/// A literal, as the bits of a 64-bit integer, a float or a double.
struct Number {
  enum class Form : uint8_t { integer, single, double_precision } form = Form::integer;
  uint64_t bits = 0;
};

/// PTX text, read a token at a time. An opcode with its modifiers is one token, as is each directive.
class Tokens {
public:
  explicit Tokens(std::string_view text) : rest(text) { next(); }

  /// Empty at the end of the text.
  std::string_view peek() const { return current; }
  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_line();

  bool at_number() const;
  Number number();
  /// An integer from 0 to 2^31 - 1.
  uint32_t count();
  std::string_view name();

  /// The line of the token last taken.
  uint32_t line() const { return previous_line; }
  [[noreturn]] void fail(const std::string& message) const;

private:
  void skip_blanks();
  size_t token_length() const;
  [[noreturn]] void fail_expecting(std::string_view what);

  std::string_view rest;
  std::string_view current;
  uint32_t current_line = 1;
  uint32_t previous_line = 1;
};

[[noreturn]] void fail_at(uint32_t line, const std::string& message);

} // namespace perch::sim
