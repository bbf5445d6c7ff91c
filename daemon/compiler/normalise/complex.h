// The compiler's runtime library multiplies and divides complex numbers: __muldc3 and its kin.
#pragma once

#include <optional>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace perch::compiler {

enum class ComplexOperation { product, quotient };

/// Nothing unless this declares one of those for float or double, as x86-64 passes them.
std::optional<ComplexOperation> complex_operation(const llvm::Function& function);

/// Declares that those touch no memory, which front ends do not. It also turns cabs and carg into hypot and
/// atan2, as which C defines them.
void simplify_complex_calls(llvm::Module& module);

} // namespace perch::compiler
