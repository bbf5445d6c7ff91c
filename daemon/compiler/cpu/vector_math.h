// Vector forms of math calls, from the C library's libmvec.
#pragma once

#include "daemon/compiler/cpu/machine.h"

#include <llvm/IR/InstrTypes.h>

namespace perch::compiler::cpu {

/// Tells LLVM's vectoriser of the forms that this machine's library has. Without one, the calls stay scalar.
void name_vector_forms(llvm::Function& function, const Machine& machine);

bool has_vector_form(const llvm::CallBase& call);

/// Runs `optimise` with the forms kept declared, although nothing calls them until the vectoriser has run.
void with_vector_forms(llvm::Module& module, llvm::function_ref<void()> optimise);

/// True for the name of such a form. The dynamic linker resolves it, because the host need not have it.
bool is_vector_form(llvm::StringRef name);

} // namespace perch::compiler::cpu
