// Reference counts, as Numba keeps them: a[i][j] makes a view of a row, which holds its array for a moment.
#pragma once

namespace llvm {
class CallBase;
class Function;
} // namespace llvm

namespace perch::compiler {

/// True if the call takes or drops a reference, and does nothing else unless it drops the last.
bool counts_references(const llvm::CallBase& call);

/// Removes each reference that is taken and dropped again, if nothing could free the object in between. A
/// side exit on the way takes the reference instead, so its tail finds the count that it expects.
void drop_brief_references(llvm::Function& function);

} // namespace perch::compiler
