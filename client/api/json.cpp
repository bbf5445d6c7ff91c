#include "client/api/json.h"

#include "support/text.h"

#include <span>

#include <bit>

namespace perch {
namespace {

/// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr char32_t least[] = {0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least[length - 2] || code > 0x10ffff || surrogate ? 0 : length;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto first = static_cast<unsigned char>(text.front());
    if (length == 0)
      quoted += "\\ufffd";
    else if (first < 0x20 || first == 0x7f)
      quoted += {'\\', 'u', '0', '0', "01234567"[first / 16], "0123456789abcdef"[first % 16]};
    else if (first == '"' || first == '\\')
      quoted += {'\\', text.front()};
    else
      quoted += text.substr(0, length);
    text.remove_prefix(length > 0 ? length : 1);
  }
  return quoted += '"';
}

} // namespace

void JsonWriter::text(std::string_view key, std::string_view value) {
  literal(key, quote(value));
}

void JsonWriter::fine_milliseconds(std::string_view key, std::chrono::nanoseconds time) {
  constexpr std::int64_t million = 1'000'000;
  literal(key, std::to_string(time.count() / million) + "." +
                   std::to_string(million + time.count() % million).substr(1));
}

void JsonWriter::milliseconds(std::string_view key, std::chrono::microseconds time) {
  // In integers, so that the host's locale has no say in the decimal point.
  const auto count = static_cast<std::uint64_t>(time.count());
  literal(key, std::to_string(count / 1000) + "." + std::to_string(1000 + count % 1000).substr(1));
}

void JsonWriter::document(std::string_view key, std::string_view json) {
  const std::vector<std::string_view> lines = split_lines(json);
  literal(key, lines.front());
  for (const std::string_view line : std::span(lines).subspan(1)) {
    new_line();
    output_ += line;
  }
}

void JsonWriter::literal(std::string_view key, std::string_view value) {
  if (!empty_)
    output_ += ',';
  if (!closers_.empty())
    new_line();
  if (closers_.ends_with('}'))
    output_ += quote(key) + ": ";
  output_ += value;
  empty_ = false;
}

void JsonWriter::open(std::string_view key, char opener, char closer) {
  literal(key, {&opener, 1});
  closers_ += closer;
  empty_ = true;
}

void JsonWriter::close() {
  const char closer = closers_.back();
  closers_.pop_back();
  if (!empty_)
    new_line();
  output_ += closer;
  empty_ = false;
}

void JsonWriter::new_line() {
  output_.append("\n").append(2 * closers_.size(), ' ');
}

} // namespace perch
