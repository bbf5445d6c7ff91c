// The calls that a kernel may make.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include <optional>
#include <string>

namespace perch::compiler {

/// How the GPU computes a call. At most one of the first two is set; with neither, the call stays as it is.
struct DeviceCall {
  std::string libdevice;                                          // The function to call instead.
  llvm::Intrinsic::ID intrinsic = llvm::Intrinsic::not_intrinsic; // Likewise.
  bool exact = true;                                              // It gives the CPU's result, bit for bit.
};

/// Nothing if the GPU has no equivalent. It does not ask whether the call may set errno.
std::optional<DeviceCall> device_call(const llvm::CallBase& call);

} // namespace perch::compiler
