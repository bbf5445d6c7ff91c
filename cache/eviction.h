// Removing entries and parts in bulk. Each step is one transaction of a few megabytes that also gives the
// freed pages back, so the log stays short and a store never waits long. Each function throws sql::Error.
#pragma once

#include "cache/database.h"

namespace perch {

/// The file's size once its log has been moved into it.
std::int64_t database_bytes(sql::Database& database);

struct Step {
  std::int64_t entries = 0; // Removed.
  bool unfinished = false;
};

/// Removes the least recently used entries and parts while the database is larger than `size_limit`.
Step evict_some(sql::Database& database, std::int64_t size_limit);

/// Removes entries and parts whose tools have changed on disk.
Step retire_some(sql::Database& database);

/// Removes all but the tunings, in one go.
void remove_everything(sql::Database& database);

} // namespace perch
