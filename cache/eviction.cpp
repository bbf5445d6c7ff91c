#include "cache/eviction.h"

#include "cache/entries.h"
#include "cache/uses.h"

#include <optional>

namespace perch {
namespace {

constexpr int rows_in_a_step = 64;
constexpr std::int64_t bytes_in_a_step = 2 << 20;

std::int64_t bytes_in_use(sql::Database& database) {
  return database_bytes(database) -
         database.number("PRAGMA freelist_count") * database.number("PRAGMA page_size");
}

struct Victim {
  Key key;
  bool is_part = false;
};

std::optional<Victim> first_of(sql::Statement row) {
  return row.step() ? std::optional(Victim{row.bytes(0), row.number(1) != 0}) : std::nullopt;
}

/// Removes what `next` names until it names nothing, or the step has done its share.
Step take_step(sql::Database& database, std::string_view counter, const auto& next) {
  sql::Transaction transaction(database);
  const std::int64_t size = database_bytes(database);
  const std::int64_t floor = bytes_in_use(database) - bytes_in_a_step;
  Step step;
  for (int rows = 0; const std::optional<Victim> victim = next(); ++rows) {
    step.unfinished = rows == rows_in_a_step || bytes_in_use(database) < floor;
    if (step.unfinished)
      break;
    if (victim->is_part) {
      database.run("DELETE FROM parts WHERE key = ?", victim->key);
    } else {
      delete_entry(database, victim->key);
      ++step.entries;
    }
  }
  if (step.entries)
    count(database, counter, step.entries);
  // SQLite searches the list of free pages for each one that it returns, so the list must not grow long.
  database.execute("PRAGMA incremental_vacuum(1024)");
  step.unfinished |= database_bytes(database) < size && database.number("PRAGMA freelist_count") > 0;
  transaction.commit();
  return step;
}

std::optional<std::int64_t> stale_toolchain(sql::Database& database) {
  for (auto row = database.query("SELECT id, worker, libdevice, ptxas, linker FROM toolchains"); row.step();)
    if (!tools_are_unchanged({row.bytes(1), row.bytes(2), row.bytes(3), row.bytes(4)}))
      return row.number(0);
  return std::nullopt;
}

} // namespace

std::int64_t database_bytes(sql::Database& database) {
  return database.number("PRAGMA page_count") * database.number("PRAGMA page_size");
}

Step evict_some(sql::Database& database, std::int64_t size_limit) {
  return take_step(database, "evicted", [&]() -> std::optional<Victim> {
    if (bytes_in_use(database) <= size_limit)
      return std::nullopt;
    return first_of(database.query("SELECT key, 0, last_used FROM artifacts UNION ALL"
                                   " SELECT key, 1, last_used FROM parts ORDER BY 3 LIMIT 1"));
  });
}

Step retire_some(sql::Database& database) {
  const std::optional<std::int64_t> stale = stale_toolchain(database);
  if (!stale)
    return {};
  // Parts come first, since they have an index. The search for entries goes on from the last one found.
  Key last;
  Step step = take_step(database, "retired", [&] {
    std::optional<Victim> victim =
        first_of(database.query("SELECT key, 1 FROM parts WHERE toolchain = ?1 UNION ALL"
                                " SELECT key, 0 FROM artifacts WHERE toolchain = ?1 AND key >= ?2 LIMIT 1",
                                *stale, last));
    if (!victim)
      database.run("DELETE FROM toolchains WHERE id = ?", *stale);
    else if (!victim->is_part)
      last = victim->key;
    return victim;
  });
  step.unfinished = true; // There may be another.
  return step;
}

void remove_everything(sql::Database& database) {
  // Without foreign keys SQLite frees a table's pages and never looks at its rows.
  database.execute("PRAGMA foreign_keys = OFF");
  sql::Transaction transaction(database);
  for (const std::string table : entry_tables)
    database.execute(("DELETE FROM " + table).c_str());
  database.execute("DELETE FROM parts; DELETE FROM failures; DELETE FROM toolchains; DELETE FROM counters");
  transaction.commit();
  database.execute("PRAGMA foreign_keys = ON; VACUUM");
}

} // namespace perch
