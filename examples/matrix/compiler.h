#pragma once

#include "examples/matrix/runtime.h"
#include "examples/matrix/syntax.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace matrix {

inline constexpr const char* entry_name = "script";
using Entry = void(Slot* slots);

struct Compiled {
  std::unique_ptr<llvm::Module> module;
  std::vector<std::string> slots; // The variables that the entry reads and writes, in its argument's order.
};

/// A module with the script's statements, and a copy of each function for each way in which it is called. It
/// holds no address and no file name, so equal scripts share an artifact. With a workspace, the script sees
/// its variables and leaves its own there. Throws Error.
Compiled compile(llvm::LLVMContext& context, const Script& script, const Workspace* workspace);

} // namespace matrix
