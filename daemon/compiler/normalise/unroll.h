#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Unrolls each inner loop that runs a few times for certain and touches no memory, such as the squaring loop
/// that Numba makes of x ** 3. It is a part of one statement, and no dimension of the nest.
void unroll_short_calculations(llvm::Function& function);

} // namespace perch::compiler
