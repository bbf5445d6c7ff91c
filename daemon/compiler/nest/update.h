// The arithmetic of partial results, for the back ends that run a reduction in parallel.
//
// A partial result starts as `identity`. The statement's own function updates it, in place of the element,
// and `combine` then folds it into the element or into another partial result.
#pragma once

#include "daemon/compiler/nest/nest.h"

#include <llvm/IR/IRBuilder.h>

namespace perch::compiler {

/// The value that leaves every other as it is. That is -0 for fadd, and a NaN for fmin and fmax, which are
/// llvm.minnum and llvm.maxnum and so pass over a NaN.
llvm::Constant* identity(Update::Operator op, llvm::Type* type);

llvm::Value* combine(llvm::IRBuilderBase& builder, Update::Operator op, llvm::Value* a, llvm::Value* b);

const char* name_of(Update::Operator op);

} // namespace perch::compiler
