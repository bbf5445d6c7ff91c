// Clients may not write cache.db, so they note their hits in hits.log, and perchd folds that into the
// database. Each line is a key and a Unix time. It is best effort: a hit may go uncounted, but never waits.
#pragma once

#include "cache/key.h"

#include <cstdint>
#include <map>
#include <string>

namespace perch {

/// Once the log is this long, hits are dropped until perchd empties it.
inline constexpr std::int64_t hit_log_limit = 1 << 20;

void note_hit(const std::string& cache_directory, const Key& key);

struct Hits {
  std::int64_t count = 0;
  std::int64_t latest = 0;
  std::int64_t line = 0; // Of the latest, which orders those of one second.
};

std::int64_t hit_log_size(const std::string& cache_directory);

std::map<Key, Hits> peek_hits(const std::string& cache_directory);

/// Empties the log.
std::map<Key, Hits> take_hits(const std::string& cache_directory);

} // namespace perch
