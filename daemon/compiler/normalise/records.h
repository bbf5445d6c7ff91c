// Values with several parts, such as complex numbers, become their parts.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Splits each load, store, phi and select of a small struct or array into one for each field.
void split_records(llvm::Function& function);

/// The calling convention passes two floats as one vector, and that outlives inlining. A loop that holds a
/// vector cannot be vectorised, so this splits them, unless the function has wider vectors too.
void split_float_pairs(llvm::Function& function);

/// flang brackets a call that returns a complex number with these, and then allocates nothing between them.
void drop_idle_stack_marks(llvm::Function& function);

} // namespace perch::compiler
