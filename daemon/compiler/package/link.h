#pragma once

#include "support/result.h"

#include <span>
#include <string>

namespace perch::compiler {

/// Links position-independent objects into a shared object.
Result<std::string> link_shared(const std::string& linker, std::span<const std::string> objects);

} // namespace perch::compiler
