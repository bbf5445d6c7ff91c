#pragma once

#include "tests/sim/core/memory.h"
#include "tests/sim/ptx/program.h"

#include <memory>
#include <string_view>

namespace perch::sim {

/// Decodes a module and puts its variables in `memory`. A module that faults leaves nothing there.
std::unique_ptr<Program> load_program(std::string_view ptx, DeviceMemory& memory);

void release_variables(const Program& program, DeviceMemory& memory);

} // namespace perch::sim
