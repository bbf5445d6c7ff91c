// A module as text that no name or line of the source's can change. Bitcode would not do: it also lists what
// its context has seen in other modules.
#pragma once

#include <llvm/IR/Module.h>

namespace perch::compiler {

/// Takes debug information out of the module, and the names of its values and in its metadata, and gives its
/// text, in which structs have no names either. The optimiser can tell all that it could before.
std::string nameless_text(llvm::Module& module);

/// Throws std::runtime_error if it is not such a text.
std::unique_ptr<llvm::Module> parse_text(const std::string& text, llvm::LLVMContext& context);

} // namespace perch::compiler
