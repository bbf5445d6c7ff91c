// A client's view of the cache: it reads cache.db directly, so a hit needs no daemon. perchd writes through
// cache/writer.h.
#pragma once

#include "cache/key.h"
#include "support/result.h"

#include <optional>
#include <string>

namespace perch {

/// The encoded artifact stored under `key`, with its checksum tested.
///
/// A miss is no value: there is no cache yet, no such row, or the tools that made the row have changed.
/// A failure is a directory that is not private, or a database or row that cannot be trusted. Either way
/// the next step is the courier, since perchd replaces what is damaged.
///
/// A hit is noted in the hit log. Any thread may call this. It may wait up to a quarter of a second for a
/// lock, and keeps nothing open afterwards. SQLite's state must not be copied in mid-call, so a caller in a
/// process that may fork holds a lock that its pthread_atfork handler takes too.
Result<std::optional<std::string>> read_cached_artifact(const std::string& cache_directory, const Key& key);

} // namespace perch
