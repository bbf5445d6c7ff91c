#pragma once

#include <string>
#include <string_view>

namespace perch {

/// Escapes control characters, so that text from a module or a path cannot forge a line or drive a terminal.
std::string one_line(std::string_view text);

} // namespace perch
