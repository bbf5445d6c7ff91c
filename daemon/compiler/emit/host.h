#pragma once

#include "daemon/compiler/cpu/cpu.h"
#include "daemon/compiler/emit/kernel.h"

namespace perch::compiler {

/// What a region offers the runtime.
struct Routes {
  const Plan& plan; // With no kernels, it only describes the arrays.
  llvm::ArrayRef<DeviceKernel> kernels;
  const CpuCode* cpu = nullptr;
};

/// Makes each array's address an input that means nothing else, so that the runtime can point the CPU code at
/// a copy. It comes before any code is emitted.
void separate_addresses(Nest& nest, const Site& site);

/// Adds to Site::code the function that runs ahead of the original nest: gate, guard, choice of route and
/// launches. It takes Site::arguments, and returns abi::Outcome::failed, abi::Outcome::done, or the abi::Call
/// to verify. `info` has its arrays already, and gains what the runtime and `explain` need to route.
llvm::Function* emit_region(const Nest& nest, const Site& site, const Routes& routes, RegionInfo& info);

} // namespace perch::compiler
