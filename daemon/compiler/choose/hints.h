// What the IR's loop metadata suggests. docs/choices.md lists the names.
#pragma once

#include "proto/choices.h"

#include <map>
#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace perch::compiler {

struct Hint {
  std::string text;      // For the remark: "tile=32x32".
  Choices choices;       // One field is set, or none.
  bool parallel = false; // It says that the loop's iterations are independent.
  std::string fault;     // Why it is malformed. Then it says nothing.
};

/// By function and by the loop's number, as in Remark.
using Hints = std::map<std::pair<std::string, unsigned>, std::vector<Hint>>;

/// Reads the hints of a module that no pass has touched, and removes all loop metadata that could change a
/// result or that is malformed. LLVM trusts such metadata, and it also compiles each nest's original.
Hints take_hints(llvm::Module& module);

} // namespace perch::compiler
