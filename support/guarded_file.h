#pragma once

#include "support/cache_directory.h"
#include "support/files.h"

#include <sys/stat.h>

namespace perch {

/// For a file that decides whose code runs: perchd's settings, its tokens, or a list of authorities. Fails
/// if others can write it.
inline Result<std::string> read_guarded_file(const std::string& path, std::size_t largest) {
  if (struct stat file{};
      stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && others_can_write(path, file))
    return failure("others can write to " + path + "; run chmod go-w on it");
  return read_file(path, largest);
}

} // namespace perch
