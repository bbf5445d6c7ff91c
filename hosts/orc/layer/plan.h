// Decides what of a module to expose, and which bodies the host need not compile.
#pragma once

#include "binding.h"
#include "expose.h"

#include <llvm/ADT/StringSet.h>

namespace perch::orc {

/// The symbols that the module uses and leaves to others. That includes a weak definition that has lost.
std::vector<std::string> used_declarations(const llvm::Module& module);

/// `linkable` holds those of `used_declarations` that the JIT has. Empty if the module is best left alone.
std::vector<Exposed> plan_exposure(llvm::Module& module, const llvm::StringSet<>& linkable,
                                   const std::optional<Arrival>& arrival);

} // namespace perch::orc
