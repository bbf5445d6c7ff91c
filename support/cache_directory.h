// An artifact is native code, so whoever can write the cache can run code in its hosts.
#pragma once

#include "support/result.h"

#include <sys/stat.h>

#include <string>

namespace perch {

/// Only root can make this folder, so whoever owns it has root's trust.
inline constexpr const char* system_cache_directory = "/var/cache/perch";

/// An absolute path: $PERCH_CACHE_DIR, or else the system service's directory for a member of its group, or
/// else personal_cache_directory. It may not exist yet.
std::string default_cache_directory();

/// $XDG_CACHE_HOME/perch, or else ~/.cache/perch, or else, for a user with no home of their own to write in,
/// /tmp/perch-UID.
std::string personal_cache_directory();

/// Whether this process will run the code that `user` keeps in `directory`, or serves from a socket there. It
/// trusts itself, root, the user that $PERCH_SERVICE_USER names, and the owner of system_cache_directory
/// for that directory alone.
bool is_trusted(uid_t user, const std::string& directory);

/// Whether the directory belongs to a service that runs as another user. Its clients write nothing there but
/// their hits, and start no daemon.
bool is_service_directory(const std::string& directory);

/// Where a client keeps the files that it writes itself: the cache directory, or if that is a service's, its
/// personal one, which this makes.
std::string own_files_directory(const std::string& cache_directory);

/// Whether anyone but its owner can write to `path`, whose status is `file`.
bool others_can_write(const std::string& path, const struct stat& file);

/// Whether the directory exists. Fails unless its owner is trusted, and alone can write to it.
Result<bool> check_cache_directory(const std::string& directory);

/// The same for a file in that directory.
Result<bool> check_cache_file(const std::string& directory, const std::string& path);

/// Makes the directory and its parents with mode 0700 where they are missing, then checks it. Fails for
/// a service's.
Result<> create_cache_directory(const std::string& directory);

} // namespace perch
