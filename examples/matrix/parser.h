#pragma once

#include "examples/matrix/syntax.h"

#include <string_view>

namespace matrix {

/// Throws Error, which is Unfinished if the text merely stops too soon.
Script parse(std::string_view source);

} // namespace matrix
