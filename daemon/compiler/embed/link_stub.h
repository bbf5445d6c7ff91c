#pragma once

#include <llvm/IR/Module.h>

namespace perch::compiler {

/// What stub.cpp defines for a module, and what it asks of one.
struct Stub {
  llvm::GlobalVariable* runtime; // An abi::Runtime.
  llvm::Function* function;      // From an index to one of the artifact's functions, or null.
  llvm::GlobalVariable* module;  // The declaration of an embedding::Module.
};

/// Gives the module a private copy of the stub.
Stub link_stub(llvm::Module& module);

} // namespace perch::compiler
