#pragma once

#include "daemon/compiler/nest/decline.h"

namespace llvm {
class Loop;
class ScalarEvolution;
} // namespace llvm

namespace polly {
class ScopDetection;
} // namespace polly

namespace perch::compiler {

/// Why a loop is in no candidate, in the source's terms.
Decline obstacle_in(const llvm::Loop& loop, const polly::ScopDetection& detection,
                    llvm::ScalarEvolution& evolution);

} // namespace perch::compiler
