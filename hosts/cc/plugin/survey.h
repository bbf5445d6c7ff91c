#pragma once

#include <llvm/IR/Module.h>

#include <string>

namespace perch::cc {

/// What can be told about a module without asking anybody.
struct Survey {
  bool has_loops = false;
  std::string obstacle;  // Why the whole module must stay as it is. Empty if it need not.
  std::string cpu_level; // The highest that all of its loops may use.
};

Survey survey(const llvm::Module& module);

/// Whether the module's own code for the function has a loop.
bool defines_loop(const llvm::Function& function);

} // namespace perch::cc
