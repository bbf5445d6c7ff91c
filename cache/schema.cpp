#include "cache/schema.h"

#include "cache/checked_rows.h"
#include "support/cache_directory.h"
#include "support/files.h"
#include "support/hash.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace perch {

std::string database_path(const std::string& cache_directory) {
  return cache_directory + "/cache.db";
}

bool has_schema(sql::Database& database) {
  const std::int64_t version = database.number("PRAGMA user_version");
  if (version != 0 && version != reader_version)
    throw sql::Error("it has schema " + std::to_string(version) + ", but this Perch reads schema " +
                     std::to_string(reader_version) + "; upgrade Perch or set PERCH_CACHE_DIR");
  return version != 0;
}

bool has_table(sql::Database& database, std::string_view name) {
  return database.number("SELECT count(*) FROM sqlite_master WHERE name = ?", name) != 0;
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
  // Pages are read from the log, where the index says.
  for (const char* suffix : {"-wal", "-shm"})
    if (Result<bool> side = check_cache_file(cache_directory, path + suffix); !side)
      return side;
  return check_cache_file(cache_directory, path);
}

sql::Access access_for_reading(const std::string& cache_directory) {
  // Each glance at a log that has no writer reads all of it, where one ordinary reader would index it.
  const std::string path = database_path(cache_directory);
  struct stat log{};
  const bool logged = stat((path + "-wal").c_str(), &log) == 0;
  if (logged && log.st_size != 0)
    return sql::Access::read;
  if (logged && access((path + "-shm").c_str(), R_OK) == 0)
    return sql::Access::glance;
  return access(cache_directory.c_str(), W_OK) != 0 && errno == EROFS ? sql::Access::frozen
                                                                      : sql::Access::read;
}

std::string row_checksum(const Key& key, std::string_view artifact) {
  return to_hex(FieldHasher().add("key", key).add("artifact", artifact).finish());
}

bool CheckedRows::is_intact(const Key& key, std::string_view checksum, std::string_view artifact) {
  const std::hash<std::string_view> quick_hash;
  const std::size_t mark = (quick_hash(key + std::string(checksum)) ^ quick_hash(artifact)) | 1;
  std::atomic<std::size_t>& known = marks_[quick_hash(key) % marks_.size()];
  if (known != mark && checksum != row_checksum(key, artifact))
    return false;
  known = mark;
  return true;
}

std::optional<Row> find_row(sql::Database& database, const Key& key) {
  return find_row(database, key, nullptr);
}

std::optional<Row> find_row(sql::Database& database, const Key& key, CheckedRows* checked) {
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
  row.intact = checked ? checked->is_intact(key, found.bytes(1), row.artifact)
                       : found.bytes(1) == row_checksum(key, row.artifact);
  return row;
}

} // namespace perch
