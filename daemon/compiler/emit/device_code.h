// What the GPU asks of a nest's statements.
#pragma once

#include "daemon/compiler/map/plan.h"
#include "daemon/compiler/target.h"

namespace perch::compiler {

/// Declines a nest whose types or calls the GPU lacks, and sets Nest::exact.
void check_for_gpu(Nest& nest, const Target& target);

/// Replaces math calls with the GPU's, where it has them. It uses libdevice's names, for OpenCL too.
void lower_math(llvm::Function& function);

/// Does that to each statement, and gives each access the alignment that it has on the device.
void lower_statements(Nest& nest);

} // namespace perch::compiler
