// One of perchd's settings. Its name gives all three ways of setting it: the key `time-limit` in the file,
// the variable PERCH_TIME_LIMIT, and the flag --time-limit.
#pragma once

#include "support/result.h"

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace perch::config {

struct Setting {
  /// What it takes in the file. Flags and variables are text, and a list's items are separated by commas.
  enum class Kind { number, size, toggle, text, path, list };

  std::string name;
  std::string help;
  Kind kind = Kind::text;

  /// Only a list is given other than one value. A failure continues "NAME must be ".
  std::function<Result<>(const std::vector<std::string>& values)> assign;

  std::string variable() const;
};

// Each of these refers to `value`, which holds the default.

Setting number(std::string name, unsigned& value, unsigned lowest, unsigned highest, std::string help);
Setting number(std::string name, std::size_t& value, std::size_t lowest, std::size_t highest,
               std::string help);
Setting seconds(std::string name, std::chrono::milliseconds& value, unsigned highest, std::string help);
Setting mebibytes(std::string name, std::uint64_t& bytes, unsigned highest, std::string help);

/// Bytes, or a number with K, M, G or T, as in 5G or "5 GiB". All are powers of 1,024.
Setting size(std::string name, std::uint64_t& bytes, std::string help);

Setting toggle(std::string name, bool& value, std::string help);
Setting text(std::string name, std::string& value, std::string help);
Setting choice(std::string name, std::string& value, std::vector<std::string> choices, std::string help);
Setting list(std::string name, std::vector<std::string>& values, std::string help);

/// In the file, a relative path starts at the file's folder. "none" stays as it is.
Setting path(std::string name, std::string& value, std::string help);

/// Tests each value first, so that the error says where a bad one came from.
Setting checked(Setting setting, std::function<Result<>(const std::string&)> check);

} // namespace perch::config
