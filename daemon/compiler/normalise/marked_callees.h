#pragma once

namespace llvm {
class Module;
}

namespace perch::compiler {

/// Inlines each function with the attribute "perch-inline" into its callers, and then drops its body.
///
/// It is for a host that links callees into their callers, as Numba does. Such a host can swap only the
/// caller, so a callee's loops must become the caller's. A call that is recursive, or too large, stays, and
/// goes to the host's copy.
void inline_marked_callees(llvm::Module& module);

} // namespace perch::compiler
