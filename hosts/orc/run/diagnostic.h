#pragma once

#include <string_view>

namespace perch::run {

/// Prints `message` to stderr as one line, whatever characters a module or a path put in it.
void complain(std::string_view message);

} // namespace perch::run
