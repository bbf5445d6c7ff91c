#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string>

namespace perch::compiler {

/// Renames the symbols of a 64-bit ELF object, but for the local ones, in the order of its table.
std::string rename_symbols(std::string object, llvm::function_ref<std::string(const std::string&)> new_name);

} // namespace perch::compiler
