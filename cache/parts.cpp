// Like the tunings' tables, this one does not change the schema's version. A Perch that does not know it
// still removes parts, through the cascade, when it retires their tools or clears the cache.
#include "cache/parts.h"

#include "cache/schema.h"
#include "support/hash.h"

#include <ctime>

namespace perch {

Key part_key(const PartMessage& message, const Provenance& tools) {
  const auto& [worker, libdevice, ptxas, linker] = tools;
  return to_hex(FieldHasher()
                    .add("kind", message.kind)
                    .add("key", message.key)
                    .add("worker", worker)
                    .add("libdevice", libdevice)
                    .add("ptxas", ptxas)
                    .add("linker", linker)
                    .finish());
}

void create_parts_table(sql::Database& database) {
  database.execute(R"(CREATE TABLE IF NOT EXISTS parts (
  key TEXT PRIMARY KEY, kind TEXT NOT NULL, toolchain INTEGER NOT NULL REFERENCES toolchains ON DELETE CASCADE,
  last_used INTEGER NOT NULL, checksum TEXT NOT NULL, part BLOB NOT NULL))");
}

FoundPart find_part(sql::Database& database, const Key& key) {
  FoundPart found;
  if (sql::Statement row = database.query("SELECT part, checksum FROM parts WHERE key = ?", key);
      row.step()) {
    found.bytes = row.bytes(0);
    found.corrupt = row.bytes(1) != row_checksum(key, found.bytes);
  } else {
    return found;
  }
  if (found.corrupt) {
    database.run("DELETE FROM parts WHERE key = ?", key);
    return {.corrupt = true};
  }
  database.run("UPDATE parts SET last_used = ? WHERE key = ?", std::time(nullptr), key);
  return found;
}

void insert_part(sql::Database& database, const Key& key, const PartMessage& part, std::int64_t toolchain) {
  database.run("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?)", key, part.kind, toolchain,
               std::time(nullptr), row_checksum(key, part.bytes), sql::Blob{part.bytes});
}

PartTotals total_parts(sql::Database& database) {
  if (database.number("SELECT count(*) FROM sqlite_schema WHERE name = 'parts'") == 0)
    return {};
  sql::Statement row =
      database.query("SELECT sum(kind = 'region'), sum(kind = 'object'), sum(length(part)) FROM parts");
  row.step();
  return {row.number(0), row.number(1), row.number(2)};
}

} // namespace perch
