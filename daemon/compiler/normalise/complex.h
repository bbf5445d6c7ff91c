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

/// Front ends do not say that they touch no memory.
void declare_complex_pure(llvm::Module& module);

} // namespace perch::compiler
