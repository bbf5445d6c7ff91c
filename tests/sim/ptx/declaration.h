#pragma once

#include "tests/sim/ptx/scope.h"

namespace perch::sim {

/// A variable or parameter, such as ".align 8 .b8 table[16]".
struct Declaration {
  std::string_view name;
  Type type;
  uint32_t alignment = 1;
  uint64_t size = 0; ///< Zero for an array of unstated length.
};

/// Starts after the state space.
Declaration parse_declaration(Tokens& tokens);

/// Places a variable after the `used` bytes of a frame or of a kernel's parameters, and adds it to them.
Slot declare_slot(const Tokens& tokens, const Declaration& declaration, Space space, bool is_parameter,
                  uint32_t& used, Scope& scope);

void declare_shared(const Tokens& tokens, const Declaration& declaration, Program& program, Scope& scope);

void declare(const Tokens& tokens, std::string_view name, const Term& term, Scope& scope);

} // namespace perch::sim
