// Small rewrites that LLVM's own passes do not make, or make the other way.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Removes assumptions, lifetimes and alias scopes. Polly mishandles the first, and a region's results are
/// written outside the other two.
void drop_hints(llvm::Function& function);

void clear_fast_math(llvm::Function& function);

/// Turns each llvm.fmuladd into a multiplication and an addition.
void split_multiply_adds(llvm::Function& function);

/// Turns short memcpy and memset calls in loops, such as struct assignments, into loads and stores.
void expand_short_copies(llvm::Function& function);

/// Branches on `a && b` and `a || b` one side at a time. Polly does not look through their select form.
void split_short_circuits(llvm::Function& function);

/// Turns `*(c ? p : q)` into `c ? *p : *q`, and likewise for stores, so that each access has one array.
void split_chosen_addresses(llvm::Function& function);

} // namespace perch::compiler
