// Hand-written kernels: a module of device IR goes to PTX as it is, and is described for launches.
#pragma once

#include "daemon/compiler/target.h"
#include "proto/artifact.h"

namespace llvm {
class Module;
} // namespace llvm

namespace perch::compiler {

/// Throws a Rejection if the module cannot run on a GPU. `dump` is as for `compile`.
Artifact compile_kernels(llvm::Module& module, const Target& target, std::string_view dump);

} // namespace perch::compiler
