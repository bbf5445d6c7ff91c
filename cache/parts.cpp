#include "cache/parts.h"

#include "cache/schema.h"
#include "cache/uses.h"
#include "support/hash.h"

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

FoundPart find_part(sql::Database& database, const Key& key) {
  sql::Statement row = database.query("SELECT part, checksum FROM parts WHERE key = ?", key);
  if (!row.step())
    return {};
  std::string bytes = row.bytes(0);
  if (row.bytes(1) != row_checksum(key, bytes))
    return {.corrupt = true};
  return {std::move(bytes)};
}

void insert_part(sql::Database& database, const Key& key, const PartMessage& part, std::int64_t toolchain) {
  database.run("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?)", key, part.kind, toolchain,
               sql::Real{time_of_use()}, row_checksum(key, part.bytes), sql::Blob{part.bytes});
}

PartTotals total_parts(sql::Database& database) {
  if (!has_table(database, "parts"))
    return {};
  sql::Statement row =
      database.query("SELECT sum(kind = 'region'), sum(kind = 'object'), sum(length(part)) FROM parts");
  row.step();
  return {row.number(0), row.number(1), row.number(2)};
}

} // namespace perch
