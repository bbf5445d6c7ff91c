#pragma once

#include "daemon/compiler/emit/expressions.h"
#include "daemon/compiler/map/plan.h"

namespace perch::compiler {

/// What the host passes in one of a kernel's parameters.
struct KernelParameter {
  enum class Kind { input, host_counter, first, extent, device, stride, mask };
  Kind kind;
  unsigned index = 0;     // Of the input, host loop, thread dimension or array.
  unsigned dimension = 0; // Of a stride.
  auto operator<=>(const KernelParameter&) const = default;
};

/// One function on the device. They parallel RegionInfo::kernels, and the variants of a kernel are adjacent.
struct DeviceKernel {
  unsigned kernel = 0; // Of Plan::kernels.
  std::vector<KernelParameter> parameters;
};

unsigned first_variant(llvm::ArrayRef<DeviceKernel> all, unsigned kernel);

/// Adds the kernel to Nest::code, and returns its parameters.
std::vector<KernelParameter> emit_kernel(const Nest& nest, const Plan& plan, const Kernel& kernel,
                                         const std::string& name);

/// A parameter's word, with the bound that the guard has checked.
Integer parameter_value(const Parameter& parameter, llvm::Value* word);

} // namespace perch::compiler
