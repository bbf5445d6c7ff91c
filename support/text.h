#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perch {

/// Escapes control characters, so that text from a module or a path cannot forge a line or drive a terminal.
std::string one_line(std::string_view text);

/// The lines of `text`, without their newlines.
std::vector<std::string_view> split_lines(std::string_view text);

} // namespace perch
