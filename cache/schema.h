// The reading of cache.db that clients and perchd share. migrations.cpp has its layout. A function that is
// given a connection throws sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "cache/provenance.h"
#include "support/result.h"

#include <optional>

namespace perch {

/// SQLite's 512 bytes, less "/cache.db-journal" and a terminator.
inline constexpr std::size_t longest_directory = 494;

/// `PRAGMA user_version`: what a reader must understand. Migrations that only add leave it alone, so programs
/// that carry an earlier libperch go on getting hits.
inline constexpr std::int64_t reader_version = 1;

std::string database_path(const std::string& cache_directory);

/// False for a database that has no tables yet. Throws for a schema newer than this code.
bool has_schema(sql::Database& database);

bool has_table(sql::Database& database, std::string_view name);

/// Whether cache.db exists. Fails if it, or its directory, is not private, or if SQLite cannot name it.
Result<bool> check_database(const std::string& cache_directory);

sql::Access access_for_reading(const std::string& cache_directory);

/// Calls `read` on a read-only connection, and turns what it throws into a failure. Where there is no cache
/// yet, the answer is an empty T. `damaged` is set if the failure is the database's own.
template <typename T>
Result<T> read_database(const std::string& cache_directory, const auto& read, bool* damaged = nullptr) {
  const Result<bool> exists = check_database(cache_directory);
  if (!exists)
    return failure(exists.error());
  if (!*exists)
    return T{};
  try {
    sql::Database database(database_path(cache_directory), access_for_reading(cache_directory));
    return has_schema(database) ? read(database) : T{};
  } catch (const sql::Error& error) {
    if (damaged)
      *damaged = error.kind == sql::Error::Kind::damaged;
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
