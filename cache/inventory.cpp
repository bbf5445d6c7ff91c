#include "cache/inventory.h"

#include "cache/eviction.h"
#include "cache/hit_log.h"
#include "cache/schema.h"
#include "cache/uses.h"

#include <algorithm>

namespace perch {

Result<std::vector<EntrySummary>> list_entries(const std::string& cache_directory,
                                               const std::string& prefix) {
  return read_database<std::vector<EntrySummary>>(cache_directory, [&](sql::Database& database) {
    std::map<Key, Hits> logged = peek_hits(cache_directory);
    std::multimap<std::int64_t, EntrySummary, std::greater<>> by_use; // Keeps the order within a second.
    sql::Statement row = database.query(
        "SELECT key, generation, worker, libdevice, ptxas, linker, gpu_arch, cpu_level, options, bytes,"
        " compile_microseconds, created, last_used, hits, (SELECT count(*) FROM kernels WHERE key = a.key),"
        " (SELECT group_concat(DISTINCT function) FROM regions WHERE key = a.key) "
        "FROM artifacts AS a JOIN toolchains ON id = toolchain WHERE substr(key, 1, length(?1)) = ?1"
        " ORDER BY last_used DESC",
        prefix);
    while (row.step()) {
      const Hits recent = logged[row.bytes(0)];
      const std::int64_t last_used = std::max(row.number(12), recent.latest);
      by_use.emplace(last_used,
                     EntrySummary{.key = row.bytes(0),
                                  .generation = row.number(1),
                                  .provenance = {row.bytes(2), row.bytes(3), row.bytes(4), row.bytes(5)},
                                  .gpu_arch = row.bytes(6),
                                  .cpu_level = row.bytes(7),
                                  .options = row.bytes(8),
                                  .bytes = row.number(9),
                                  .compile_microseconds = row.number(10),
                                  .created = row.number(11),
                                  .last_used = last_used,
                                  .hits = row.number(13) + recent.count,
                                  .kernels = row.number(14),
                                  .functions = row.bytes(15)});
    }
    std::vector<EntrySummary> entries;
    entries.reserve(by_use.size());
    for (auto& [last_used, entry] : by_use)
      entries.push_back(std::move(entry));
    return entries;
  });
}

Result<Artifact> inspect_artifact(const std::string& cache_directory, const Key& key) {
  const auto found = read_database<std::optional<Row>>(
      cache_directory, [&](sql::Database& database) { return find_row(database, key); });
  if (!found)
    return failure(found.error());
  if (!*found)
    return failure("the cache holds no artifact " + key);
  if (!(*found)->intact)
    return failure("the entry " + key + " is corrupt; its next use will compile it again");
  return decode_artifact((*found)->artifact);
}

Result<CacheTotals> read_totals(const std::string& cache_directory) {
  return read_database<CacheTotals>(cache_directory, [&](sql::Database& database) {
    const auto counter = [&](std::string_view name) {
      return database.number("SELECT value FROM counters WHERE name = ?", name);
    };
    const std::map<Key, Hits> logged = peek_hits(cache_directory);
    CacheTotals totals{.artifacts = database.number("SELECT count(*) FROM artifacts"),
                       .kernels = database.number("SELECT count(*) FROM kernels"),
                       .bytes = database.number("SELECT sum(bytes) FROM artifacts"),
                       .database_bytes = database_bytes(database),
                       .compiles = counter("compiles"),
                       .received = counter("received"),
                       .direct_hits = counter("direct_hits"),
                       .daemon_hits = counter("daemon_hits"),
                       .microseconds_saved =
                           counter("microseconds_saved") + microseconds_saved(database, logged),
                       .evicted = counter("evicted"),
                       .retired = counter("retired"),
                       .corrupt = counter("corrupt"),
                       .parts = total_parts(database),
                       .parts_compiled = counter("parts_compiled"),
                       .parts_reused = counter("parts_reused")};
    for (const auto& [key, hits] : logged)
      totals.direct_hits += hits.count;
    return totals;
  });
}

} // namespace perch
