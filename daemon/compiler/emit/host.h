#pragma once

#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/lift/site.h"

namespace perch::compiler {

/// Adds to Site::code the function that tries the nest on a device: guard, transfers and launches. It takes
/// Site::arguments, and returns abi::Outcome::failed, abi::Outcome::done, or the abi::Call to verify.
llvm::Function* emit_region(const Nest& nest, const Site& site, const Plan& plan, unsigned region,
                            llvm::ArrayRef<DeviceKernel> kernels);

} // namespace perch::compiler
