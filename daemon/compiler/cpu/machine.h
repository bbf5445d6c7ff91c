// What schedules need to know of the client's processor. Another architecture needs only its own row here.
#pragma once

#include "proto/request.h"

namespace perch::compiler::cpu {

struct Machine {
  unsigned vector_bytes = 16;
  unsigned vector_registers = 16;
  bool fuses = false; // It has a fused multiply-add.
  long l1_bytes = 32 << 10;
  long l2_bytes = 256 << 10;
};

/// A cache size that the options lack, or that cannot be true, keeps its default.
Machine machine_for(const CompileOptions& options);

} // namespace perch::compiler::cpu
