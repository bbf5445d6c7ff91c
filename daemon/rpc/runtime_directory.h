// A cache directory usually holds its daemon's locks, socket and log. On a disk that is read-only or full it
// cannot, and compiles must still be served, so they go to a private folder that is named after it. perchd
// and the courier both find that here.
#pragma once

#include "support/result.h"

#include <string>

namespace perch::rpc {

/// The spare folder where a daemon already listens, or else the cache directory if files can be made in it,
/// or else a spare folder. Makes whichever it needs. Fails for a cache directory that is not private.
Result<std::string> make_runtime_directory(const std::string& cache_directory);

/// The same, but makes nothing. Empty if there is neither.
std::string find_runtime_directory(const std::string& cache_directory);

} // namespace perch::rpc
