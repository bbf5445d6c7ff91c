#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Rotating a loop whose test loads a size or a pointer carries that value round in a phi, and on to what
/// follows the loop. This loads it again instead, where Polly can see that it does not change.
void reload_carried_values(llvm::Function& function);

} // namespace perch::compiler
