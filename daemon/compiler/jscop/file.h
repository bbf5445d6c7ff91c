// Polly's jscop format, as text. A file holds one nest as a JSON object, or several in an array.
#pragma once

#include "support/result.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perch::compiler::jscop {

struct ArrayEntry {
  std::string name;
  std::vector<std::string> sizes; // "*" where it is not known.
  std::string type;
};

struct AccessEntry {
  bool writes = false;
  std::string relation;
  bool operator==(const AccessEntry&) const = default;
};

/// Sets and maps are in isl's notation. A file may leave out what is optional, and it is checked otherwise.
struct StatementEntry {
  std::string name;
  std::string schedule;
  std::optional<std::string> domain;
  std::optional<std::vector<AccessEntry>> accesses;
  std::string location;     // For people; not read back.
  std::string source_order; // Likewise.
};

struct Scop {
  std::string name;
  std::optional<std::string> context;
  std::vector<StatementEntry> statements;
  std::string location;           // For people; not read back.
  std::vector<ArrayEntry> arrays; // Likewise.
};

/// Safe on any bytes. Takes UTF-8, or UTF-16 with a byte order mark.
Result<std::vector<Scop>> parse(std::string_view bytes);

std::string print(std::span<const Scop> scops);

/// JSON must be UTF-8, and a symbol or a path need not be.
std::string as_utf8(std::string_view text);

} // namespace perch::compiler::jscop
