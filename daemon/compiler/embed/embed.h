// Stage 9 for a compiler wrapper. A JIT host swaps whole functions, but here the program's own compiler is
// still to come, and it should be the one to optimise, inline, instrument and describe them. So the artifact
// holds only the regions, and the module goes back with a gate in front of each nest.
#pragma once

#include "daemon/compiler/embed/host_copy.h"
#include "daemon/compiler/reuse/parts.h"
#include "daemon/compiler/target.h"
#include "proto/artifact.h"

namespace perch::compiler {

/// Does what `package` does, and fills in Artifact::host_module. `spliced` are the functions with regions.
void embed(llvm::Module& module, llvm::ArrayRef<llvm::Function*> spliced, HostCopy& host,
           const Target& target, Parts& parts, Artifact& artifact);

} // namespace perch::compiler
