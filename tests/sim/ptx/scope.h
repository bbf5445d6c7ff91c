#pragma once

#include "tests/sim/ptx/statement.h"

#include <deque>
#include <unordered_map>

namespace perch::sim {

/// The names of a module, a function or a pair of braces.
struct Scope {
  struct RegisterRange {
    Term first;
    uint32_t count;
  };

  const Scope* parent = nullptr;
  std::unordered_map<std::string_view, Term> names;
  std::unordered_map<std::string_view, RegisterRange> ranges; ///< %r<9>, under "%r".
  std::unordered_map<std::string_view, uint32_t> labels;
  std::unordered_map<std::string_view, uint32_t> branch_tables;

  /// Searches outwards, and then the special registers. An unknown name may yet turn out to be a label.
  Term find(std::string_view name) const;
};

} // namespace perch::sim
