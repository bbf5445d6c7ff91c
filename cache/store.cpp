#include "cache/store.h"

#include "cache/hit_log.h"
#include "cache/schema.h"

namespace perch {

Result<std::optional<std::string>> read_cached_artifact(const std::string& cache_directory, const Key& key) {
  auto found = read_database<std::optional<Row>>(cache_directory, [&](sql::Database& database) {
    database.execute("PRAGMA cache_size = 8"); // No page is read twice, and fresh memory is slow.
    return find_row(database, key);
  });
  if (!found)
    return failure(found.error());
  std::optional<Row>& row = *found;
  if (row && !row->intact)
    return failure("the cache entry is corrupt: its checksum does not match");
  if (!row || !tools_are_unchanged(row->provenance) || missing_tool_has_appeared(row->provenance))
    return std::optional<std::string>();
  note_hit(cache_directory, key);
  return std::optional(std::move(row->artifact));
}

} // namespace perch
