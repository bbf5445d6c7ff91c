// The second back end: it writes out the kernels' IR, which PtxBackEnd would compile, as OpenCL C 1.2.
#pragma once

#include "daemon/compiler/emit/kernel.h"

namespace perch::compiler {

/// Also sets each KernelInfo::buffers, and blanks the host loops' counters that a kernel ignores. Declines
/// what OpenCL C cannot express. No name from the IR reaches the source, but for the kernels' own.
OpenclInfo compile_to_opencl(const Nest& nest, const Plan& plan, std::vector<DeviceKernel>& kernels,
                             std::vector<KernelInfo>& infos);

} // namespace perch::compiler
