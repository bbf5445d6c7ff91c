#pragma once

#include "daemon/compiler/nest/decline.h"

#include <optional>

namespace llvm {
class Function;
} // namespace llvm

namespace perch::compiler {

/// Why no artifact may replace this function, whatever its loops are like.
std::optional<Decline> obstacle_in(const llvm::Function& function);

Decline subscript_obstacle();

} // namespace perch::compiler
