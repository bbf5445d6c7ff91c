#pragma once

#include "hosts/cc/compiler.h"

#include <vector>

namespace perch::cc {

/// Runs the command as far as the plugin, which fills the cache, and leaves no file behind. Prints
/// "compiled", "cached" or "none".
Result<> prefetch(Family family, const std::vector<std::string>& command);

} // namespace perch::cc
