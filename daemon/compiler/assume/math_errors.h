// Unless it is compiled with -fno-math-errno, a call of a math function may write errno.
#pragma once

namespace llvm {
class CallInst;
class IRBuilderBase;
class Value;
} // namespace llvm

namespace perch::compiler {

/// True for a math call that a kernel could make, were it not for its effect on memory.
bool is_impure_math(const llvm::CallInst& call);

/// Writes a condition under which the call has left errno alone. It holds with a margin, so a result that is
/// a few units in the last place from the C library's will do. The builder must be after the call.
llvm::Value* leaves_errno(llvm::IRBuilderBase& builder, llvm::CallInst& call);

} // namespace perch::compiler
