#include "tests/sim/ptx/tokens.h"

#include "tests/sim/core/fault.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace perch::sim {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_name_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

template <typename T, typename... Base>
bool parse_whole(std::string_view text, T& value, Base... base) {
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value, base...);
  return error == std::errc() && stop == end;
}

bool parse_number(std::string_view text, Number& number) {
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (prefix == 'f' || prefix == 'd') {
    number.form = prefix == 'f' ? Number::Form::single : Number::Form::double_precision;
    return text.size() == (prefix == 'f' ? 10U : 18U) && parse_whole(text.substr(2), number.bits, 16);
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    const bool parsed = parse_whole(text, value);
    number = {Number::Form::double_precision, std::bit_cast<uint64_t>(value)};
    return parsed;
  }
  if (text.ends_with('U'))
    text.remove_suffix(1);
  if (prefix == 'x' || prefix == 'b')
    return parse_whole(text.substr(2), number.bits, prefix == 'x' ? 16 : 2);
  return parse_whole(text, number.bits, text[0] == '0' ? 8 : 10);
}

} // namespace

void fail_at(uint32_t line, const std::string& message) {
  violate(Status::invalid_ptx, concat("PTX line ", line, ": ", message));
}

void Tokens::fail(const std::string& message) const {
  fail_at(previous_line, message);
}

void Tokens::fail_expecting(std::string_view what) {
  const std::string_view found = next();
  fail(concat("expected ", what, ", found ", found.empty() ? "the end" : concat("'", found, "'")));
}

void Tokens::skip_blanks() {
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos)
        fail_at(current_line, "unterminated comment");
      length = end + 2;
    } else if (std::string_view(" \t\r\n").find(rest[0]) == std::string_view::npos) {
      return;
    }
    current_line += std::count(rest.begin(), rest.begin() + length, '\n');
    rest.remove_prefix(length);
  }
}

size_t Tokens::token_length() const {
  if (rest.empty())
    return 0;
  const char first = rest[0];
  size_t end = 1;
  if (first == '"') {
    while (end < rest.size() && rest[end] != '"' && rest[end] != '\n')
      end += rest[end] == '\\' ? 2 : 1;
    return std::min(end + 1, rest.size());
  }
  if (!is_name_part(first) && first != '%' && first != '.')
    return 1;
  for (; end < rest.size(); ++end) {
    const char c = rest[end];
    const bool is_exponent_sign = is_digit(first) && (c == '-' || c == '+') &&
                                  (rest[end - 1] | 0x20) == 'e' &&
                                  rest.substr(0, end).find('.') != std::string_view::npos;
    if (rest.substr(end, 2) == "::")
      ++end;
    else if (!is_name_part(c) && !is_exponent_sign && (c != '.' || first == '.'))
      break;
  }
  return end;
}

std::string_view Tokens::next() {
  const std::string_view taken = current;
  previous_line = current_line;
  skip_blanks();
  current = rest.substr(0, token_length());
  rest.remove_prefix(current.size());
  return taken;
}

bool Tokens::accept(std::string_view token) {
  if (current != token)
    return false;
  next();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token))
    fail_expecting(concat("'", token, "'"));
}

void Tokens::skip_line() {
  const uint32_t skipped = previous_line;
  while (!current.empty() && current_line == skipped)
    next();
}

bool Tokens::at_number() const {
  return current == "-" || (!current.empty() && is_digit(current[0]));
}

Number Tokens::number() {
  const bool negative = accept("-");
  Number number;
  if (current.empty() || !is_digit(current[0]) || !parse_number(current, number))
    fail_expecting("a number");
  next();
  if (negative && number.form == Number::Form::integer)
    number.bits = -number.bits;
  else if (negative)
    number.bits ^= uint64_t{1} << (number.form == Number::Form::single ? 31 : 63);
  return number;
}

uint32_t Tokens::count() {
  const Number value = number();
  if (value.form != Number::Form::integer || value.bits > INT32_MAX)
    fail("expected a count below 2^31");
  return value.bits;
}

std::string_view Tokens::name() {
  if (current.empty() || is_digit(current[0]) || !(is_name_part(current[0]) || current[0] == '%'))
    fail_expecting("a name");
  return next();
}

} // namespace perch::sim
