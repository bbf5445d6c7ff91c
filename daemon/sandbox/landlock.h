#pragma once

#include "support/result.h"

#include <span>
#include <string>

namespace perch {

/// From now on this process can read and run only `readable`, less whatever of `hidden` lies in those
/// folders, and write only in `scratch` and to /dev/null. Nor can it trace a process that is not so confined,
/// or read its memory, environment or descriptors through /proc.
Result<> confine_files(std::span<const std::string> readable, std::span<const std::string> hidden,
                       const std::string& scratch);

/// Whether confine_files also keeps signals from such a process, as it does from Linux 6.12.
bool landlock_confines_signals();

} // namespace perch
