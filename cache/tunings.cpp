// These tables came after schema 1 and do not change its version. A Perch that does not know them goes on
// reading and writing the same database, and the cascades keep them in step with what it deletes.
#include "cache/tunings.h"

#include "cache/schema.h"
#include "support/hash.h"

#include <algorithm>
#include <ctime>
#include <set>

namespace perch {
namespace {

constexpr const char* tables = R"(
CREATE TABLE IF NOT EXISTS tunings (
  nest TEXT NOT NULL, route TEXT NOT NULL, device TEXT NOT NULL, size_class TEXT NOT NULL,
  parameters TEXT NOT NULL, choices TEXT NOT NULL, standing TEXT NOT NULL, function TEXT NOT NULL,
  default_nanoseconds INTEGER NOT NULL, tuned_nanoseconds INTEGER NOT NULL, created INTEGER NOT NULL,
  UNIQUE (nest, route, device, size_class, parameters));
CREATE TABLE IF NOT EXISTS nests (
  key TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE, region INTEGER NOT NULL, nest TEXT NOT NULL,
  PRIMARY KEY (key, region)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS sources (
  key TEXT PRIMARY KEY REFERENCES artifacts ON DELETE CASCADE, tunings TEXT NOT NULL, request BLOB NOT NULL);
)";

/// Every compile is given all of them.
constexpr std::int64_t most_live_tunings = 20000;

std::vector<Tuning> read_rows(sql::Statement row) {
  std::vector<Tuning> tunings;
  while (row.step()) {
    const std::string standing = row.bytes(6);
    tunings.push_back({.nest = row.bytes(0),
                       .route = row.bytes(1) == name_of(TunedRoute::cpu) ? TunedRoute::cpu : TunedRoute::gpu,
                       .device = row.bytes(2),
                       .size_class = row.bytes(3),
                       .parameters = row.bytes(4),
                       .choices = row.bytes(5),
                       .standing = standing == name_of(Standing::won)        ? Standing::won
                                   : standing == name_of(Standing::on_trial) ? Standing::on_trial
                                                                             : Standing::lost,
                       .function = row.bytes(7),
                       .default_nanoseconds = static_cast<std::uint64_t>(row.number(8)),
                       .tuned_nanoseconds = static_cast<std::uint64_t>(row.number(9)),
                       .created = static_cast<std::uint64_t>(row.number(10))});
  }
  return tunings;
}

bool changed_any(sql::Database& database) {
  return database.number("SELECT changes()") > 0;
}

/// A size class's specialisations go with its choices, since they were measured against those.
bool forget(sql::Database& database, const Tuning& tuning) {
  database.run("DELETE FROM tunings WHERE (nest, route, device, size_class) = (?1, ?2, ?3, ?4)"
               " AND ?5 IN ('', parameters)",
               tuning.nest, name_of(tuning.route), tuning.device, tuning.size_class, tuning.parameters);
  return changed_any(database);
}

bool insert(sql::Database& database, const Tuning& tuning) {
  database.run("INSERT OR IGNORE INTO tunings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", tuning.nest,
               name_of(tuning.route), tuning.device, tuning.size_class, tuning.parameters, tuning.choices,
               name_of(tuning.standing), tuning.function, tuning.default_nanoseconds,
               tuning.tuned_nanoseconds, std::time(nullptr));
  return changed_any(database);
}

bool has_room_to_specialise(sql::Database& database, const Tuning& tuning) {
  return database.number("SELECT total(standing != 'lost') < ? AND count(*) < ? FROM tunings"
                         " WHERE (nest, device) = (?, ?) AND parameters != ''",
                         most_specialisations, most_specialisations_tried, tuning.nest, tuning.device) != 0;
}

bool store(sql::Database& database, const Tuning& tuning) {
  if (!tuning.is_specialisation()) {
    forget(database, tuning);
    // Those for another route too: they would take calls from the new winner.
    database.run("DELETE FROM tunings WHERE (nest, size_class) = (?, ?) AND parameters != ''", tuning.nest,
                 tuning.size_class);
    return insert(database, tuning);
  }
  if (tuning.standing == Standing::on_trial)
    return has_room_to_specialise(database, tuning) && insert(database, tuning);
  database.run("UPDATE tunings SET (standing, default_nanoseconds, tuned_nanoseconds) = (?, ?, ?)"
               " WHERE (nest, device, parameters, standing) = (?, ?, ?, 'on trial')",
               name_of(tuning.standing), tuning.default_nanoseconds, tuning.tuned_nanoseconds, tuning.nest,
               tuning.device, tuning.parameters);
  return changed_any(database);
}

std::vector<Key> keys_holding(sql::Database& database, const std::set<std::string>& nests) {
  std::set<std::pair<std::int64_t, Key>, std::greater<>> found;
  for (const std::string& nest : nests)
    for (auto row = database.query(
             "SELECT last_used, key FROM nests JOIN artifacts USING (key) WHERE nest = ?", nest);
         row.step();)
      found.emplace(row.number(0), row.bytes(1));
  std::vector<Key> keys;
  keys.reserve(found.size());
  for (const auto& [last_used, key] : found)
    keys.push_back(key);
  return keys;
}

} // namespace

Result<std::vector<Tuning>> list_tunings(const std::string& cache_directory, const std::string& prefix) {
  return read_database<std::vector<Tuning>>(cache_directory, [&](sql::Database& database) {
    if (database.number("SELECT count(*) FROM sqlite_master WHERE name = 'tunings'") == 0)
      return std::vector<Tuning>();
    return read_rows(database.query(
        "SELECT * FROM tunings WHERE substr(nest, 1, length(?1)) = ?1 ORDER BY rowid DESC", prefix));
  });
}

std::string tunings_digest(const Artifact& artifact, std::span<const Tuning> tunings) {
  TuningChange relevant;
  for (const Tuning& tuning : tunings)
    if (std::ranges::find(artifact.regions, tuning.nest, &RegionInfo::nest) != artifact.regions.end())
      relevant.store.push_back(tuning);
  return to_hex(hash(encode(relevant)));
}

void create_tuning_tables(sql::Database& database) {
  sql::Transaction transaction(database);
  database.execute(tables);
  transaction.commit();
}

std::vector<Tuning> live_tunings(sql::Database& database) {
  std::vector<Tuning> tunings = read_rows(database.query(
      "SELECT * FROM tunings WHERE standing != 'lost' ORDER BY rowid DESC LIMIT ?", most_live_tunings));
  // A person may have edited a row.
  std::erase_if(tunings, [](const Tuning& tuning) { return !check_tuning(tuning); });
  return tunings;
}

TuningOutcome apply_change(sql::Database& database, const TuningChange& change) {
  sql::Transaction transaction(database);
  TuningOutcome outcome;
  std::set<std::string> nests;
  for (const Tuning& tuning : change.forget)
    if (forget(database, tuning)) {
      ++outcome.changed;
      nests.insert(tuning.nest);
    }
  for (const Tuning& tuning : change.store)
    if (store(database, tuning)) {
      ++outcome.changed;
      // Another module may never see those sizes. If it does, its own client asks.
      if (!tuning.is_specialisation())
        nests.insert(tuning.nest);
    }
  outcome.outdated = keys_holding(database, nests);
  transaction.commit();
  return outcome;
}

void insert_source(sql::Database& database, const Key& key, const Artifact& artifact,
                   const CompileRequest& request, std::span<const Tuning> tunings) {
  for (std::size_t r = 0; r < artifact.regions.size(); ++r)
    database.run("INSERT INTO nests VALUES (?, ?, ?)", key, r, artifact.regions[r].nest);
  if (!artifact.regions.empty() && request.module.size() <= largest_source)
    database.run("INSERT INTO sources VALUES (?, ?, ?)", key, tunings_digest(artifact, tunings),
                 sql::Blob{encode(request)});
}

std::optional<Source> find_source(sql::Database& database, const Key& key) {
  sql::Statement row = database.query("SELECT request, tunings FROM sources WHERE key = ?", key);
  if (!row.step())
    return std::nullopt;
  Result<CompileRequest> request = decode_request(row.bytes(0));
  if (!request || compute_key(request->module, request->options) != key)
    return std::nullopt;
  return Source{std::move(*request), row.bytes(1)};
}

} // namespace perch
