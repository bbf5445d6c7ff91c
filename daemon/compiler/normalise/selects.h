// Selects that stand for something simpler.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Takes a test of a status, `(c ? 1 : 0) == 0`, back to the condition that set it, and drops the arm of a
/// nested select that the outer one rules out.
void fold_statuses(llvm::Function& function);

/// Broadcasting reads a[length > 1 ? i : 0]. This makes it a[i * (length > 1)], where the choice is a stride.
void broadcast_by_strides(llvm::Function& function);

} // namespace perch::compiler
