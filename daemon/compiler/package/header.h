// The abi::Header, which ties an artifact's units to each other and to the loader.
#pragma once

#include "proto/artifact.h"

#include <llvm/IR/Module.h>

namespace perch::compiler {

/// The symbol of an entry of abi::Header::imports.
std::string import_slot(std::size_t import);

/// Adds the header and its tables to an empty module. `bodies` are the symbols for Artifact::functions. Each
/// entry that the loader fills has a hidden symbol, so no unit has to know its own place in a table.
void define_header(llvm::Module& module, llvm::ArrayRef<std::string> bodies, const Artifact& artifact);

} // namespace perch::compiler
