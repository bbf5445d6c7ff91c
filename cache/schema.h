// The layout of cache.db, and the reading that clients and perchd share. A function that is given a
// connection throws sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "cache/provenance.h"
#include "support/result.h"

#include <optional>

namespace perch {

/// SQLite's 512 bytes, less "/cache.db-journal" and a terminator.
inline constexpr std::size_t longest_directory = 494;

std::string database_path(const std::string& cache_directory);

/// False for a database that has no tables yet. Throws for a schema newer than this code.
bool has_schema(sql::Database& database);

void create_schema(sql::Database& database);

/// Whether cache.db exists. Fails if it, or its directory, is not private, or if SQLite cannot name it.
Result<bool> check_database(const std::string& cache_directory);

sql::Access access_for_reading(const std::string& cache_directory);

/// Calls `read` on a read-only connection, and turns what it throws into a failure. Where there is no cache
/// yet, the answer is an empty T.
template <typename T>
Result<T> read_database(const std::string& cache_directory, const auto& read) {
  const Result<bool> exists = check_database(cache_directory);
  if (!exists)
    return failure(exists.error());
  if (!*exists)
    return T{};
  try {
    sql::Database database(database_path(cache_directory), access_for_reading(cache_directory));
    return has_schema(database) ? read(database) : T{};
  } catch (const sql::Error& error) {
    return failure("cannot read " + database_path(cache_directory) + ": " + error.what());
  }
}

/// Covers the key too, so that an artifact that ends up in another's row is refused.
std::string row_checksum(const Key& key, std::string_view artifact);

struct Row {
  std::string artifact;
  Provenance provenance;
  std::uint64_t compile_microseconds = 0;
  bool intact = false; // The checksum matches.
};

std::optional<Row> find_row(sql::Database& database, const Key& key);

} // namespace perch
