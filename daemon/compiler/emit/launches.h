#pragma once

#include "daemon/compiler/emit/kernel.h"

namespace perch::compiler {

struct ArrayDescriptor {
  llvm::Value* array;      // The abi::Array.
  llvm::Value* dimensions; // Its abi::Dimensions.
};

/// What the host's code holds once a call on the device has begun.
struct BegunCall {
  llvm::Value* call;
  llvm::Value* inputs;
  const std::map<unsigned, ArrayDescriptor>& arrays; // By the numbers of Plan::placements.
};

/// Emits the host loops and their launches. They end early if a launch fails.
void emit_launches(const Nest& nest, const Plan& plan, llvm::ArrayRef<DeviceKernel> kernels,
                   const BegunCall& call, Expressions& expressions);

} // namespace perch::compiler
