// A hit reads one row of `contents`. `artifacts` holds what changes with use, apart from the large values, so
// that counting a hit rewrites little. `regions` and `kernels` repeat parts of the artifact for people to
// query; Perch never loads code from them. Every client parses this schema on opening, so it is kept short.
#include "cache/schema.h"

#include "support/cache_directory.h"
#include "support/files.h"
#include "support/hash.h"

#include <sys/stat.h>
#include <unistd.h>

namespace perch {
namespace {

constexpr std::int64_t schema_version = 1;

constexpr const char* tables = R"(
CREATE TABLE toolchains (
  id INTEGER PRIMARY KEY,
  worker TEXT NOT NULL, libdevice TEXT NOT NULL, ptxas TEXT NOT NULL, linker TEXT NOT NULL);
CREATE TABLE artifacts (
  key TEXT PRIMARY KEY, generation INTEGER NOT NULL, toolchain INTEGER NOT NULL REFERENCES toolchains,
  gpu_arch TEXT NOT NULL, cpu_level TEXT NOT NULL, options TEXT NOT NULL,
  bytes INTEGER NOT NULL, compile_microseconds INTEGER NOT NULL,
  created INTEGER NOT NULL, last_used INTEGER NOT NULL, hits INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE contents (
  key TEXT PRIMARY KEY REFERENCES artifacts ON DELETE CASCADE, checksum TEXT NOT NULL, artifact BLOB NOT NULL);
CREATE TABLE regions (
  key TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE, region INTEGER NOT NULL,
  function TEXT NOT NULL, file TEXT NOT NULL, line INTEGER NOT NULL, plan TEXT NOT NULL, ptx TEXT NOT NULL,
  PRIMARY KEY (key, region));
CREATE TABLE kernels (
  key TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE, region INTEGER NOT NULL, kernel INTEGER NOT NULL,
  name TEXT NOT NULL, dimensions INTEGER NOT NULL,
  block_x INTEGER NOT NULL, block_y INTEGER NOT NULL, block_z INTEGER NOT NULL, parameters INTEGER NOT NULL,
  PRIMARY KEY (key, region, kernel)) WITHOUT ROWID;
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
)";

} // namespace

std::string database_path(const std::string& cache_directory) {
  return cache_directory + "/cache.db";
}

bool has_schema(sql::Database& database) {
  const std::int64_t version = database.number("PRAGMA user_version");
  if (version != 0 && version != schema_version)
    throw sql::Error("it has schema " + std::to_string(version) + ", but this Perch reads schema " +
                         std::to_string(schema_version) + "; upgrade Perch or set PERCH_CACHE_DIR",
                     false);
  return version != 0;
}

void create_schema(sql::Database& database) {
  sql::Transaction transaction(database);
  database.execute(tables);
  database.execute(("PRAGMA user_version = " + std::to_string(schema_version)).c_str());
  transaction.commit();
}

Result<bool> check_database(const std::string& cache_directory) {
  Result<bool> exists = check_cache_directory(cache_directory);
  if (!exists || !*exists)
    return exists;
  const std::string path = database_path(cache_directory);
  // SQLite itself would only say that it cannot open the file.
  if (real_path(cache_directory).size() > longest_directory)
    return failure("the cache directory's path is longer than the " + std::to_string(longest_directory) +
                   " bytes that SQLite allows; set PERCH_CACHE_DIR to a shorter one");
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return false;
  if ((file.st_uid != geteuid() && file.st_uid != 0) || others_can_write(path, file))
    return failure(path + " is not private: another user can write to it; remove it");
  return true;
}

sql::Access access_for_reading(const std::string& cache_directory) {
  // Each glance at a log that has no writer reads all of it, where one ordinary reader would index it.
  const std::string path = database_path(cache_directory);
  struct stat log{};
  return stat((path + "-wal").c_str(), &log) == 0 && log.st_size == 0 &&
                 access((path + "-shm").c_str(), R_OK) == 0
             ? sql::Access::glance
             : sql::Access::read;
}

std::string row_checksum(const Key& key, std::string_view artifact) {
  return to_hex(FieldHasher().add("key", key).add("artifact", artifact).finish());
}

std::optional<Row> find_row(sql::Database& database, const Key& key) {
  sql::Statement found = database.query(
      "SELECT contents.rowid, checksum, worker, libdevice, ptxas, linker, compile_microseconds, "
      "typeof(artifact) "
      "FROM artifacts JOIN contents USING (key) JOIN toolchains ON id = toolchain WHERE key = ?",
      key);
  if (!found.step())
    return std::nullopt;
  Row row{found.bytes(7) == "blob" ? database.read_blob("contents", "artifact", found.number(0)) : "",
          {found.bytes(2), found.bytes(3), found.bytes(4), found.bytes(5)},
          static_cast<std::uint64_t>(found.number(6))};
  row.intact = found.bytes(1) == row_checksum(key, row.artifact);
  return row;
}

} // namespace perch
