// Stage 8: code for a planned nest, on the device.
#pragma once

#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/emit/ptx.h"
#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

struct Emitted {
  RegionInfo info; // Its arrays, its kernels and their code.
  std::vector<DeviceKernel> kernels;
};

/// It leaves in the plan only the variants that it emits.
Emitted emit(Nest& nest, const Site& site, Plan& plan, const Target& target, PtxBackEnd& back_end);

} // namespace perch::compiler
