// The functions that the driver supplies to kernels: vprintf and __assertfail.
#pragma once

#include "tests/sim/machine/warp.h"

namespace perch::sim {

/// Sets Function::service, if the declaration has the name and parameters of one.
void find_service(Function& declared);

void call_service(Warp& warp, const Instruction& instruction, const Call& call, const Function& callee,
                  Mask lanes);

} // namespace perch::sim
