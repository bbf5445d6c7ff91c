// The body of each form of variant.
#pragma once

#include "daemon/compiler/emit/device/function.h"

namespace perch::compiler {

void emit_plain(DeviceFunction& function);
void emit_tiled(DeviceFunction& function);
void emit_combine(DeviceFunction& function);

} // namespace perch::compiler
