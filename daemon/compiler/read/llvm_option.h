#pragma once

#include <llvm/Support/CommandLine.h>

namespace perch {

/// Sets one of libLLVM's command-line options, for switches that have no other interface.
inline void set_llvm_option(llvm::StringRef name, llvm::StringRef value) {
  llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name);
  if (!option || option->addOccurrence(0, name, value))
    llvm::reportFatalUsageError("this libLLVM lacks the option " + name + "; it must be built with Polly");
}

} // namespace perch
