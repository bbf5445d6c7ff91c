// A compilation database, as CMake, Meson and Bear write it.
#pragma once

#include "support/result.h"

#include <string>
#include <vector>

namespace perch::cli {

struct CompileCommand {
  std::string directory; // Absolute, as is `file`.
  std::string file;
  std::vector<std::string> words; // Without ccache in front.
};

/// A bad entry is an error of its own.
Result<std::vector<Result<CompileCommand>>> read_compile_commands(const std::string& path);

} // namespace perch::cli
