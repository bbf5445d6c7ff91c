#pragma once

#include "support/result.h"

namespace perch {

/// From now on this process can make only the system calls that a compiler and a shell script need: none
/// that opens a socket, changes a file's mode, leaves the process group or acts on another process.
///
/// A filter cannot tell a child from perchd. So unless `signals_are_confined` already, it can signal only
/// itself.
Result<> confine_calls(bool signals_are_confined);

} // namespace perch
