// Cuts a module into units, which are optimised and compiled apart, so that each can be kept as a part.
//
// The cuts are only at calls that would never be inlined. A replaced function calls the host's copy of every
// other, and its regions' out-of-line code is marked noinline. All else that Perch generated for it is copied
// into its unit.
#pragma once

#include <llvm/IR/Module.h>

#include <map>

namespace perch::compiler {

struct Unit {
  /// A module that defines one symbol, and has nothing that a name, a line or an edit elsewhere could change.
  /// Its hidden declarations are the artifact's own. The others are the host's.
  std::string text;
  std::map<std::string, std::string> names; // What its made-up symbols are called in the whole module.
};

/// The units of `roots`, and of what they call. The module must have been left to the host, but for those.
std::vector<Unit> cut_into_units(llvm::ArrayRef<llvm::Function*> roots);

} // namespace perch::compiler
