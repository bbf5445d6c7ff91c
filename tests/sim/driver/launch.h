#pragma once

#include "tests/sim/driver/state.h"

namespace perch::sim {

/// Checks the launch, and copies its arguments.
Operation launch_operation(Driver& driver, const KernelNodeParameters& request);

} // namespace perch::sim
