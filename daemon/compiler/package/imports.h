// The artifact must use the host's own globals and functions, whose addresses only the host knows.
#pragma once

#include <llvm/IR/Module.h>

#include <map>

namespace perch::compiler {

/// From a declaration's name to the source name of the definition that it stands for.
using HostDefinitions = std::map<std::string, std::string>;

/// Turns every definition that is not in `kept` into a declaration, but for constants that may be copied.
HostDefinitions leave_to_host(llvm::Module& module,
                              const llvm::SmallPtrSetImpl<const llvm::GlobalValue*>& kept);

/// The address of the declaration X is loaded from the symbol with this prefix and X.
inline constexpr std::string_view slot_prefix = "perch.import.";

/// Makes a unit's code load the address of each of the host's declarations from a slot. This hides much from
/// the optimiser, so it comes after it.
void import_declarations(llvm::Module& unit);

} // namespace perch::compiler
