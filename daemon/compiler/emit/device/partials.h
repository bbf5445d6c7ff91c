#pragma once

#include "daemon/compiler/emit/device/function.h"

namespace perch::compiler {

/// The locals in which a thread gathers its part of one accumulator.
struct Partial {
  llvm::Value* value;
  llvm::Value* mask; // The statements set it as they would the array's.
};

/// One for each of the kernel's accumulators.
std::vector<Partial> new_partials(DeviceFunction& f);
void reset_partials(DeviceFunction& f, llvm::ArrayRef<Partial> partials);

/// The whole block must come here together, with the kept dimensions of `of_thread` bound.
void deliver_partials(DeviceFunction& f, llvm::ArrayRef<Partial> partials);

} // namespace perch::compiler
