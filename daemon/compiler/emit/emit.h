// Stage 8: code for a planned nest, on the device and on the host.
#pragma once

#include "daemon/compiler/emit/ptx.h"
#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

struct Emitted {
  RegionInfo info;                    // But for its source function and plan.
  llvm::Function* function = nullptr; // In Site::code, ready to be spliced.
};

/// `region` is the index that the region will have in the artifact.
Emitted emit(Nest& nest, const Site& site, const Plan& plan, unsigned region, PtxBackEnd& back_end);

} // namespace perch::compiler
