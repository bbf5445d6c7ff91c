#include "tests/sim/isa/decode.h"

namespace perch::sim {

void decode(Statement& statement) {
  const bool is_known =
      decode_move(statement) || decode_memory(statement) || decode_control(statement) ||
      decode_collective(statement) || decode_comparison(statement) || decode_conversion(statement) ||
      decode_bits(statement) ||
      (statement.peek_type().is_real() ? decode_real(statement) : decode_integer(statement));
  statement.require(is_known && statement.modifiers.empty());
}

} // namespace perch::sim
