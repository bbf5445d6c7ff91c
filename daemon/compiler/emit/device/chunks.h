#pragma once

#include "daemon/compiler/emit/device/points.h"

namespace perch::compiler {

/// Takes a thread's points through the chunk of the phase that `of_tile` names: without tests wherever
/// they all have all the steps of a turn. It emits no barrier.
void run_chunk(DeviceFunction& function, Points& points, const Phase& phase, const Staging& staging);

} // namespace perch::compiler
