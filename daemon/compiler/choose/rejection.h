#pragma once

#include <stdexcept>

namespace perch::compiler {

/// The user asked for something that cannot be done. Unlike a Decline, it ends the whole compile: code that
/// quietly ignored the request would be measured as if it had followed it.
struct Rejection : std::runtime_error {
  using std::runtime_error::runtime_error;
};

} // namespace perch::compiler
