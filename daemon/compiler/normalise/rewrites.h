// Small rewrites that LLVM's own passes do not make, or make the other way.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Removes assumptions, prefetches, lifetimes and alias scopes. Polly mishandles the first two, and a
/// region's results are written outside the other two.
void drop_hints(llvm::Function& function);

void clear_fast_math(llvm::Function& function);

/// Turns each llvm.fmuladd into a multiplication and an addition.
void split_multiply_adds(llvm::Function& function);

/// Turns short memcpy and memset calls in loops, such as struct assignments, into loads and stores.
void expand_short_copies(llvm::Function& function);

/// Gives each address computation one index. Polly takes several for dimensions, and then gets their unit
/// wrong if the array is also accessed as another type.
void split_subscripts(llvm::Function& function);

/// Turns `a < b ? a : b` and its kin into intrinsics, which stay recognisable when counters are widened.
void name_extremes(llvm::Function& function);

/// Polly refuses a loop that leads straight to `unreachable`. That is so before a call of exit, and in a
/// switch that covers every value.
void hide_dead_ends(llvm::Function& function);

/// Branches on `a && b` and `a || b` one side at a time. Polly does not look through their select form.
void split_short_circuits(llvm::Function& function);

/// Turns `*(c ? p : q)` into `c ? *p : *q`, and likewise for stores, so that each access has one array.
void split_chosen_addresses(llvm::Function& function);

} // namespace perch::compiler
