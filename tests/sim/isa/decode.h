#pragma once

#include "tests/sim/ptx/statement.h"

namespace perch::sim {

/// Fills in statement.out, or faults if the instruction is unknown.
void decode(Statement& statement);

// One for each family of instructions. Each returns false, having changed nothing, for those of another
// family.
bool decode_bits(Statement& statement);
bool decode_collective(Statement& statement);
bool decode_comparison(Statement& statement);
bool decode_control(Statement& statement);
bool decode_conversion(Statement& statement);
bool decode_integer(Statement& statement);
bool decode_memory(Statement& statement);
bool decode_move(Statement& statement);
bool decode_real(Statement& statement);

} // namespace perch::sim
