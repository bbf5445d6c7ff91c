#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// The result of std::transform may be one of its inputs, and often is, which would fail the guard's test for
/// overlap. This gives it a copy of its loop for each such input, in which the two are one array.
void version_in_place(llvm::Function& function);

} // namespace perch::compiler
