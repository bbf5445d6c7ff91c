// The artifact must use the host's own globals and functions, whose addresses only the host knows.
#pragma once

#include "proto/artifact.h"

#include <llvm/IR/Module.h>

#include <map>

namespace perch::compiler {

/// From a declaration's name to the source name of the definition that it stands for.
using HostDefinitions = std::map<std::string, std::string>;

/// Turns every definition that is not in `kept` into a declaration, but for constants that may be copied.
HostDefinitions leave_to_host(llvm::Module& module,
                              const llvm::SmallPtrSetImpl<const llvm::GlobalValue*>& kept);

/// Makes the code load each declaration's address from abi::Header::imports. This hides much from the
/// optimiser, so it comes after it.
std::vector<Import> import_declarations(llvm::Module& module, const HostDefinitions& definitions);

} // namespace perch::compiler
