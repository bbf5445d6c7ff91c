#pragma once

#include <stdexcept>
#include <string>

namespace matrix {

/// A fault in the user's program, found while reading, compiling or running it.
struct Error : std::runtime_error {
  Error(int line, const std::string& message) : std::runtime_error(message), line(line) {}
  int line;
};

/// The text ended inside a block or a bracket. At a prompt, more lines can mend that.
struct Unfinished : Error {
  using Error::Error;
};

} // namespace matrix
