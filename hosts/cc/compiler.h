// Which compiler a wrapper runs, and whether Perch's plugin fits it.
#pragma once

#include "support/result.h"

#include <string>

namespace perch::cc {

/// Whether the first word after the wrapper's name is a compiler, as when a build system uses it as a
/// launcher, and not an argument for the usual one.
bool names_compiler(const std::string& word);

/// The compiler for "cc", "c++" or "fc".
std::string usual_compiler(const std::string& wrapper);

/// Searches PATH for a name with no slash.
Result<std::string> find_program(const std::string& name);

enum class Family { clang, flang };

/// Fails for a compiler that could not load the plugin.
Result<Family> identify(const std::string& path);

} // namespace perch::cc
