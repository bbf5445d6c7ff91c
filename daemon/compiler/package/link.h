#pragma once

#include "support/result.h"

#include <string>

namespace perch::compiler {

/// Links one position-independent object into a shared object.
Result<std::string> link_shared(const std::string& linker, const std::string& object);

} // namespace perch::compiler
