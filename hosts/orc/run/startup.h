// What a linker and the C runtime's start-up code do for an ordinary program, done for a module.
//
// ORC's generic platform would compile helper modules first, and runs neither destructors nor atexit handlers
// when a program calls exit. Here they are all the process's own, so they run as a native program's do.
#pragma once

#include "support/result.h"

#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace perch::run {

/// Functions by name, each list in order of rising priority number.
struct Startup {
  std::vector<std::string> constructors;
  std::vector<std::string> destructors;
  bool main_returns_status = true;
};

/// Checks the module's main, and moves its lists of constructors and destructors into the result.
Result<Startup> take_startup(llvm::Module& module);

/// Makes the module's references to shared libraries work from JIT code.
void adapt_declarations(llvm::Module& module);

} // namespace perch::run
