#pragma once

#include "daemon/compiler/nest/decline.h"

#include <optional>

namespace llvm {
class Function;
class Loop;
} // namespace llvm

namespace polly {
class ScopDetection;
} // namespace polly

namespace perch::compiler {

/// Why no artifact may replace this function, whatever its loops are like.
std::optional<Decline> obstacle_in(const llvm::Function& function);

Decline subscript_obstacle();

/// Why Polly rejected the loop, in the source's terms.
Decline obstacle_in(const llvm::Loop& loop, const polly::ScopDetection& detection);

} // namespace perch::compiler
