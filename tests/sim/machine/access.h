#pragma once

#include "tests/sim/machine/warp.h"

namespace perch::sim {

using Pointers = std::array<uint8_t*, warp_size>;

/// Finds the bytes that each lane of a memory instruction addresses. Every check on device memory is made
/// here, and the traffic is counted. The caller must then carry the access out.
Pointers access_memory(Warp& warp, const Instruction& instruction, Mask lanes, Use use, bool needs_value);

} // namespace perch::sim
