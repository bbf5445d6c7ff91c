// Index arithmetic that is affine, but that scalar evolution or Polly would not see to be.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Computes such sizes as `width / step` ahead of all the loops, where any value can be a parameter.
void hoist_sizes(llvm::Function& function);

/// Turns `i >> 1` in a subscript or a bound into a division.
void divide_for_shifts(llvm::Function& function);

/// Ends `for (i = 0; i < n; i += stride)` by a count of its iterations.
void count_strides(llvm::Function& function);

/// Polly has only the signed minimum and maximum, which `std::min(i + 32, n)` is for any real sizes.
void sign_extremes(llvm::Function& function);

/// In `for (i…) for (j…) *p++ = …`, p depends on whether the inner loop ran. This gives it a step for each i.
void step_running_offsets(llvm::Function& function);

} // namespace perch::compiler
