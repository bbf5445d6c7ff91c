// A kernel's body as C's statements.
#pragma once

#include "daemon/compiler/emit/opencl/term.h"

#include <llvm/ADT/StringMap.h>

#include <vector>

namespace perch::compiler::opencl {

struct Node;
using Nodes = std::vector<Node>;

struct Node {
  enum class Kind {
    effect,     // term;
    barrier,    // For local memory.
    assignment, // name = term;
    branch,     // if (term) body else otherwise
    loop,       // for (start; term; step) body, where any of the three may be missing
    leave,      // break
    repeat,     // continue
    jump,       // goto name
    label,      // name:
  };
  Kind kind = Kind::effect;
  std::string name; // For a loop, its counter if it has one.
  Term term;
  Nodes body;
  Nodes otherwise;
  std::string start; // The counter's first value, and its next.
  std::string step;
};

/// Finds the shorter ways to say the same: `for`, `&&` and `else` in the place of `break` and `goto`.
void tidy(Nodes& nodes);

/// Adds a barrier at the end of each branch that holds one, and behind each such `if` or loop.
void close_barriers(Nodes& nodes);

/// Declares each of the variables as late, and in as small a scope, as it can be.
std::string text_of(const Nodes& nodes, const llvm::StringMap<CType>& variables);

} // namespace perch::compiler::opencl
