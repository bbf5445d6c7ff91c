#pragma once

#include "tests/sim/core/footprint.h"
#include "tests/sim/core/memory.h"
#include "tests/sim/core/totals.h"
#include "tests/sim/ptx/program.h"

namespace perch::sim {

struct Launch {
  const Program* program;
  const Function* kernel;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes;
  std::vector<uint8_t> parameters;
};

/// Runs every block, one after another, and stops at the first fault. `footprint` may be null.
void run_launch(const Launch& launch, DeviceMemory& memory, Totals& totals, Footprint* footprint);

} // namespace perch::sim
