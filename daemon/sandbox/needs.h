#pragma once

#include "daemon/sandbox/sandbox.h"

namespace perch {

/// The files and folders that this process and its tools read or run, wherever they are installed. Some may
/// not exist.
std::vector<std::string> files_needed_by(const SandboxTools& tools);

} // namespace perch
