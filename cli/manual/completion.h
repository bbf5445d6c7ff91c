#pragma once

#include "cli/manual/command.h"
#include "support/result.h"

namespace perch::manual {

inline constexpr const char* shells_help = "bash, zsh or fish";

/// A script that needs nothing but `shell`, and starts no program when it completes.
Result<std::string> completion_script(const Command& program, const std::string& shell);

} // namespace perch::manual
