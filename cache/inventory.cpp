#include "cache/inventory.h"

#include "cache/hit_log.h"
#include "cache/schema.h"

#include <algorithm>

namespace perch {

Result<std::vector<EntrySummary>> list_entries(const std::string& cache_directory,
                                               const std::string& prefix) {
  return read_database<std::vector<EntrySummary>>(cache_directory, [&](sql::Database& database) {
    std::map<Key, Hits> logged = peek_hits(cache_directory);
    std::vector<EntrySummary> entries;
    sql::Statement row = database.query(
        "SELECT key, generation, worker, libdevice, ptxas, linker, gpu_arch, cpu_level, options, bytes,"
        " compile_microseconds, created, last_used, hits, (SELECT count(*) FROM kernels WHERE key = a.key),"
        " (SELECT group_concat(DISTINCT function) FROM regions WHERE key = a.key) "
        "FROM artifacts AS a JOIN toolchains ON id = toolchain WHERE substr(key, 1, length(?1)) = ?1",
        prefix);
    while (row.step()) {
      const Hits recent = logged[row.bytes(0)];
      entries.push_back({.key = row.bytes(0),
                         .generation = row.number(1),
                         .provenance = {row.bytes(2), row.bytes(3), row.bytes(4), row.bytes(5)},
                         .gpu_arch = row.bytes(6),
                         .cpu_level = row.bytes(7),
                         .options = row.bytes(8),
                         .bytes = row.number(9),
                         .compile_microseconds = row.number(10),
                         .created = row.number(11),
                         .last_used = std::max(row.number(12), recent.latest),
                         .hits = row.number(13) + recent.count,
                         .kernels = row.number(14),
                         .functions = row.bytes(15)});
    }
    std::ranges::sort(entries, std::greater(), &EntrySummary::last_used);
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
    CacheTotals totals{.artifacts = database.number("SELECT count(*) FROM artifacts"),
                       .kernels = database.number("SELECT count(*) FROM kernels"),
                       .bytes = database.number("SELECT sum(bytes) FROM artifacts"),
                       .compiles = counter("compiles"),
                       .direct_hits = counter("direct_hits"),
                       .daemon_hits = counter("daemon_hits"),
                       .retired = counter("retired"),
                       .corrupt = counter("corrupt"),
                       .parts = total_parts(database),
                       .parts_compiled = counter("parts_compiled"),
                       .parts_reused = counter("parts_reused")};
    for (const auto& [key, hits] : peek_hits(cache_directory))
      totals.direct_hits += hits.count;
    return totals;
  });
}

} // namespace perch
