#pragma once

#include <string_view>

namespace llvm {
class Module;
} // namespace llvm

namespace perch::orc {

/// Prepares the host's copy of a module to share its state with an artifact. Adds a SymbolTable called
/// `table_name` that lists every function and global that the module defines, and lets each function that
/// holds a loop be swapped through that table. Call it before optimising the module.
void expose(llvm::Module& module, std::string_view table_name);

} // namespace perch::orc
