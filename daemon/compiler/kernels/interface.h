// The kernels and variables that the host may name.
#pragma once

#include "proto/device_module.h"

namespace llvm {
class Function;
class GlobalValue;
class GlobalVariable;
class Module;
} // namespace llvm

namespace perch::compiler {

/// NVPTX's address spaces.
enum Space : unsigned { generic_space = 0, global_space = 1, shared_space = 3, constant_space = 4 };

struct Interface {
  std::vector<llvm::Function*> kernels;
  std::vector<llvm::GlobalVariable*> variables;
};

/// No `entry_points` means every kernel.
Interface find_interface(llvm::Module& module, const std::vector<std::string>& entry_points);

/// Makes the interface visible to the driver, and all else internal.
void expose_only(const Interface& interface, llvm::Module& module);

/// The names and places of the interface. It renames what PTX could not spell.
DeviceModule name_interface(const Interface& interface);

DeviceName name_of(const llvm::GlobalValue& value);

} // namespace perch::compiler
