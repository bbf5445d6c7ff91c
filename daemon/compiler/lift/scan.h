#pragma once

#include <llvm/IR/Module.h>

namespace perch::compiler {

/// Defines `{least, greatest} scan(peek, first, count)`, for signed integers that lie `stride` bytes apart.
/// It reads only through abi::Runtime::peek, and gives the type's whole range if that fails.
llvm::Function* define_scan(llvm::Module& module, llvm::IntegerType* type, std::uint64_t stride);

} // namespace perch::compiler
