#pragma once

#include "support/text.h"

#include <stdexcept>

namespace perch::compiler {

/// The user asked for something that cannot be done. Unlike a Decline, it ends the whole compile: code that
/// quietly ignored the request would be measured as if it had followed it.
struct Rejection : std::runtime_error {
  explicit Rejection(std::string_view cause) : std::runtime_error(one_line(cause)) {}
};

} // namespace perch::compiler
