#pragma once

#include "daemon/compiler/kernels/interface.h"

namespace perch::compiler {

/// Fills in what `name_interface` left out, from the optimised module, and rejects what exceeds a GPU's
/// limits.
void describe_interface(const Interface& interface, DeviceModule& module);

} // namespace perch::compiler
