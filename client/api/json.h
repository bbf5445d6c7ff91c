// Writes JSON as it goes. nlohmann/json will not do in a host's process: its destructor allocates, and so
// aborts when memory runs out.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace perch {

/// Inside an array, and at the top, a value's `key` is ignored.
class JsonWriter {
public:
  /// Each byte that is not part of valid UTF-8 becomes U+FFFD.
  void text(std::string_view key, std::string_view value);
  void number(std::string_view key, std::uint64_t value) { literal(key, std::to_string(value)); }
  void boolean(std::string_view key, bool value) { literal(key, value ? "true" : "false"); }
  void null(std::string_view key) { literal(key, "null"); }
  void milliseconds(std::string_view key, std::chrono::microseconds time);
  void fine_milliseconds(std::string_view key, std::chrono::nanoseconds time);

  /// What another writer has finished.
  void document(std::string_view key, std::string_view json);

  void numbers(std::string_view key, const auto& values) {
    std::string list;
    for (const auto value : values)
      list += (list.empty() ? "" : ", ") + std::to_string(value);
    literal(key, "[" + list + "]");
  }

  void object(std::string_view key, const auto& write_members) {
    open(key, '{', '}');
    write_members();
    close();
  }

  void array(std::string_view key, const auto& write_elements) {
    open(key, '[', ']');
    write_elements();
    close();
  }

  std::string finish() && { return std::move(output_ += '\n'); }

private:
  void literal(std::string_view key, std::string_view value);
  void open(std::string_view key, char opener, char closer);
  void close();
  void new_line();

  std::string output_;
  std::string closers_; // One for each object or array that is open.
  bool empty_ = true;   // The innermost has no value yet.
};

} // namespace perch
