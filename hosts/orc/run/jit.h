#pragma once

#include "hosts/orc/layer/binding.h"
#include "support/result.h"

#include <memory>
#include <string_view>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace perch::run {

/// Compiles the module through the layer, links it against this process, and returns the address of `symbol`.
/// The code stays until the process ends. An error that LLVM cannot return from is printed, and ends the
/// process.
Result<void*> compile_and_link(std::unique_ptr<llvm::Module> module,
                               std::unique_ptr<llvm::LLVMContext> context,
                               std::shared_ptr<orc::Binding> binding, std::string_view symbol);

} // namespace perch::run
