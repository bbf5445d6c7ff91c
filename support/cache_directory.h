// An artifact is native code, so whoever can write the cache can run code in its hosts.
#pragma once

#include "support/result.h"

#include <sys/stat.h>

#include <string>

namespace perch {

/// An absolute path: $PERCH_CACHE_DIR, or else $XDG_CACHE_HOME/perch, or else ~/.cache/perch, or else, for
/// a user with no home of their own to write in, /tmp/perch-UID. It may not exist yet.
std::string default_cache_directory();

/// Whether anyone but its owner can write to `path`, whose status is `file`.
bool others_can_write(const std::string& path, const struct stat& file);

/// Whether the directory exists. Fails if a user other than this one or root owns it, or if anyone but its
/// owner can write to it.
Result<bool> check_cache_directory(const std::string& directory);

/// Makes the directory and its parents with mode 0700 where they are missing, then checks it.
Result<> create_cache_directory(const std::string& directory);

} // namespace perch
