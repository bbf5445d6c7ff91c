#pragma once

#include "support/result.h"

#include <string>

namespace perch::cli {

/// Runs the compile in a reproducer as perchd did, and fails if that fails again. With `in_place`, this
/// process becomes the worker, under no limits, so that a debugger or a profiler follows it.
Result<> replay(const std::string& path, bool in_place);

} // namespace perch::cli
