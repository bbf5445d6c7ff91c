#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace perch::compiler {

/// Takes the source's names and positions out of the metadata on instructions. The optimiser can tell from it
/// all that it could before.
void drop_names_from_metadata(llvm::Module& module);

} // namespace perch::compiler
