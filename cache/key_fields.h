// A key is a hash, and cannot say how it differs from another. These are what went into it, for people.
#pragma once

#include "proto/request.h"

namespace perch {

struct KeyField {
  std::string name;
  std::string value; // One short line. A hash stands for a value that is long or is not text.
  bool operator==(const KeyField&) const = default;
};

inline constexpr std::string_view module_field = "module bytes";
inline constexpr std::string_view version_field = "code generation version";

std::vector<KeyField> key_fields(std::string_view module, const CompileOptions& options);

/// A line for each: "CPU level: x86-64-v3".
std::string text_of(const std::vector<KeyField>& fields);
std::vector<KeyField> parse_key_fields(std::string_view text);

} // namespace perch
