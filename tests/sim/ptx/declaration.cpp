#include "tests/sim/ptx/declaration.h"

#include "tests/sim/core/fault.h"
#include "tests/sim/core/limits.h"

#include <algorithm>
#include <bit>

namespace perch::sim {

Declaration parse_declaration(Tokens& tokens) {
  Declaration declaration;
  uint32_t elements = 1;
  bool describes_pointee = false;
  while (tokens.peek().starts_with('.')) {
    const std::string_view word = tokens.next().substr(1);
    if (word == "align") {
      const uint32_t alignment = tokens.count();
      if (!std::has_single_bit(alignment))
        tokens.fail("an alignment must be a power of two");
      if (!describes_pointee)
        declaration.alignment = alignment;
    } else if (word == "ptr") {
      describes_pointee = true;
    } else if (word == "v2" || word == "v4") {
      elements = word[1] - '0';
    } else if (const auto type = type_named(word)) {
      declaration.type = *type;
    } else if (!describes_pointee ||
               (word != "global" && word != "const" && word != "shared" && word != "local")) {
      tokens.fail(concat("unknown directive '.", word, "'"));
    }
  }
  declaration.name = tokens.name();
  if (declaration.type.size == 0)
    tokens.fail(concat("'", declaration.name, "' has no type"));
  declaration.size = declaration.type.size * elements;
  declaration.alignment = std::max<uint32_t>(declaration.alignment, declaration.size);
  while (tokens.accept("[")) {
    declaration.size *= tokens.peek() == "]" ? 0 : tokens.count();
    if (declaration.size > INT32_MAX)
      tokens.fail(concat("'", declaration.name, "' is too large"));
    tokens.expect("]");
  }
  return declaration;
}

void declare(const Tokens& tokens, std::string_view name, const Term& term, Scope& scope) {
  if (!scope.names.emplace(name, term).second)
    tokens.fail(concat("'", name, "' is declared twice"));
}

Slot declare_slot(const Tokens& tokens, const Declaration& declaration, Space space, bool is_parameter,
                  uint32_t& used, Scope& scope) {
  const uint64_t offset = (uint64_t{used} + declaration.alignment - 1) & -uint64_t{declaration.alignment};
  const bool in_frame = space == Space::local;
  const unsigned limit = in_frame ? limits::local_bytes : limits::parameter_bytes;
  if (offset + declaration.size > limit)
    tokens.fail(concat("more than ", limit, " bytes of ", in_frame ? "local memory" : "parameters"));
  used = offset + declaration.size;
  declare(tokens, declaration.name,
          {.is = Term::Is::variable,
           .operand = in_frame ? Operand{frame_register, Bank::registers} : Operand{},
           .space = space,
           .is_parameter = is_parameter,
           .offset = offset,
           .size = declaration.size},
          scope);
  return {static_cast<uint32_t>(offset), static_cast<uint32_t>(declaration.size)};
}

void declare_shared(const Tokens& tokens, const Declaration& declaration, Program& program, Scope& scope) {
  uint64_t address = shared_address(0);
  if (declaration.size != 0) {
    address = shared_address(program.shared_variables.size());
    if (address > UINT32_MAX)
      tokens.fail("more shared variables than the simulator can place");
    program.shared_variables.push_back({concat("shared ", declaration.name), address, declaration.size});
  }
  declare(tokens, declaration.name,
          {.is = Term::Is::variable, .space = Space::shared, .offset = address, .size = declaration.size},
          scope);
}

} // namespace perch::sim
