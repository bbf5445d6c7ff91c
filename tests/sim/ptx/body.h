#pragma once

#include "tests/sim/ptx/scope.h"

namespace perch::sim {

/// Parses and decodes a function from its opening brace to its closing one.
void parse_body(Tokens& tokens, const Scope& parameters, Program& program, Function& function);

} // namespace perch::sim
