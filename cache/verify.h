// Reads all of a cache, and says what is damaged. A function that is given a connection throws sql::Error.
#pragma once

#include "cache/database.h"
#include "support/result.h"

#include <span>

namespace perch {

struct Damage {
  enum class Kind { entry, source, part, tuning };
  Kind kind = Kind::entry;
  std::string name; // A key, or a tuning's row number.
  std::string problem;
};

struct Verdict {
  std::int64_t entries = 0; // How many were checked.
  std::int64_t parts = 0;
  std::int64_t tunings = 0;
  std::vector<std::string> database; // What is wrong with the file itself. No row can be trusted then.
  std::vector<Damage> rows;
};

Verdict verify_database(sql::Database& database);

/// Read-only, and needs no daemon. Fails only if the cache cannot be looked at.
Result<Verdict> verify_cache(const std::string& cache_directory);

void remove_damage(sql::Database& database, std::span<const Damage> rows);

} // namespace perch
