#pragma once

#include "support/result.h"

#include <memory>
#include <string_view>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace perch::run {

/// Compiles the module as it stands, links it against this process, and returns the address of `symbol`. The
/// code stays until the process ends. An error that LLVM cannot return from is printed, and ends the process.
Result<void*> compile_and_link(std::unique_ptr<llvm::Module> module,
                               std::unique_ptr<llvm::LLVMContext> context, std::string_view symbol);

} // namespace perch::run
