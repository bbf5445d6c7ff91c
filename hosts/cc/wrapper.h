// `perch cc`, `perch c++` and `perch fc`. They add one argument, a plugin, and then become the compiler. So
// the front end runs once, and its options, diagnostics and exit status are all its own.
#pragma once

#include "support/result.h"

#include <string>
#include <vector>

namespace perch::cc {

bool is_wrapper(std::string_view command);

/// Returns only if no compiler took this process's place.
Result<> wrap(const std::string& command, std::vector<std::string> arguments);

} // namespace perch::cc
