// Polly reads a test only if it is one comparison of two affine values.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Turns `!(a == b)` and `(a <=> b) < 0`, which is how C++ compares iterators, into plain comparisons.
void flatten_comparisons(llvm::Function& function);

/// In `p != row + m` and `k < i * m + m`, both sides start at a row, and only their distance is affine. This
/// compares that with zero.
void compare_distances(llvm::Function& function);

} // namespace perch::compiler
