#include "cache/verify.h"

#include "cache/entries.h"
#include "cache/key_fields.h"
#include "cache/parts.h"
#include "cache/schema.h"
#include "cache/tunings.h"
#include "cache/uses.h"
#include "support/text.h"

namespace perch {
namespace {

using Kind = Damage::Kind;

/// Listed first, so that each row is then read in a transaction of its own, and the log can be reused.
std::vector<Key> keys_of(sql::Statement row) {
  std::vector<Key> keys;
  while (row.step())
    keys.push_back(row.bytes(0));
  return keys;
}

void check_file(sql::Database& database, Verdict& verdict) {
  for (sql::Statement row = database.query("PRAGMA integrity_check(10)"); row.step();)
    for (const std::string text = row.bytes(0); const std::string_view line : split_lines(text))
      if (line != "ok" && !line.starts_with("***"))
        verdict.database.emplace_back(line);
}

void check_entries(sql::Database& database, Verdict& verdict) {
  for (const Key& key : keys_of(database.query("SELECT key FROM artifacts"))) {
    sql::Statement listed = database.query("SELECT 1 FROM artifacts WHERE key = ?", key);
    if (!listed.step()) // Evicted since. Otherwise this statement holds the entry still.
      continue;
    ++verdict.entries;
    if (const std::optional<Row> row = find_row(database, key); !row)
      verdict.rows.push_back({Kind::entry, key, "its artifact or its tools are missing"});
    else if (!row->intact)
      verdict.rows.push_back({Kind::entry, key, "its checksum does not match"});
    else if (const Result<Artifact> artifact = decode_artifact(row->artifact); !artifact)
      verdict.rows.push_back({Kind::entry, key, artifact.error()});
  }
  for (Key& key : keys_of(database.query("SELECT key FROM contents EXCEPT SELECT key FROM artifacts")))
    verdict.rows.push_back({Kind::entry, std::move(key), "only some of its rows were deleted"});
}

/// Then its source rightly gives another key here.
bool is_of_another_version(sql::Database& database, const Key& key) {
  const std::string line = text_of({{std::string(version_field), std::to_string(codegen_version)}});
  return has_table(database, "key_fields") &&
         database.number("SELECT instr(fields, ?) = 0 FROM key_fields WHERE key = ?", line, key) != 0;
}

void check_sources(sql::Database& database, Verdict& verdict) {
  for (const Key& key : keys_of(database.query("SELECT key FROM sources")))
    if (sql::Statement listed = database.query("SELECT 1 FROM sources WHERE key = ?", key);
        listed.step() && !find_source(database, key) && !is_of_another_version(database, key))
      verdict.rows.push_back({Kind::source, key, "it does not hash to its key"});
}

void check_parts(sql::Database& database, Verdict& verdict) {
  for (const Key& key : keys_of(database.query("SELECT key FROM parts"))) {
    ++verdict.parts;
    if (find_part(database, key).corrupt)
      verdict.rows.push_back({Kind::part, key, "its checksum does not match"});
  }
}

void check_tunings(sql::Database& database, Verdict& verdict) {
  for (sql::Statement row = database.query("SELECT *, rowid FROM tunings"); row.step(); ++verdict.tunings)
    if (const Result<> checked = check_tuning(tuning_in(row)); !checked)
      verdict.rows.push_back({Kind::tuning, row.bytes(11), checked.error()});
}

} // namespace

Verdict verify_database(sql::Database& database) {
  Verdict verdict;
  try {
    check_file(database, verdict);
    if (!verdict.database.empty())
      return verdict;
    check_entries(database, verdict);
    if (has_table(database, "tunings")) {
      check_sources(database, verdict);
      check_tunings(database, verdict);
    }
    if (has_table(database, "parts"))
      check_parts(database, verdict);
  } catch (const sql::Error& error) {
    if (error.kind != sql::Error::Kind::damaged)
      throw;
    verdict.database.emplace_back(error.what());
  }
  return verdict;
}

Result<Verdict> verify_cache(const std::string& cache_directory) {
  bool damaged = false;
  const auto verify = [](sql::Database& database) {
    database.keep_statements();
    return verify_database(database);
  };
  Result<Verdict> verdict = read_database<Verdict>(cache_directory, verify, &damaged);
  return damaged ? Verdict{.database = {verdict.error()}} : verdict;
}

void remove_damage(sql::Database& database, std::span<const Damage> rows) {
  for (const Damage& damage : rows) {
    switch (damage.kind) {
    case Kind::entry:
      delete_entry(database, damage.name);
      break;
    case Kind::source:
      database.run("DELETE FROM sources WHERE key = ?", damage.name);
      break;
    case Kind::part:
      database.run("DELETE FROM parts WHERE key = ?", damage.name);
      break;
    case Kind::tuning:
      database.run("DELETE FROM tunings WHERE rowid = ?", damage.name);
      break;
    }
    count(database, "corrupt");
  }
}

} // namespace perch
