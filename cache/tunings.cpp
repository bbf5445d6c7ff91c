#include "cache/tunings.h"

#include "cache/schema.h"
#include "support/hash.h"

#include <algorithm>
#include <ctime>
#include <set>

namespace perch {
namespace {

/// Every compile is given all of them.
constexpr std::int64_t most_live_tunings = 20000;

std::vector<Tuning> read_rows(sql::Statement row) {
  std::vector<Tuning> tunings;
  while (row.step())
    tunings.push_back(tuning_in(row));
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

bool insert(sql::Database& database, const Tuning& tuning, std::int64_t created = std::time(nullptr)) {
  database.run("INSERT OR IGNORE INTO tunings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", tuning.nest,
               name_of(tuning.route), tuning.device, tuning.size_class, tuning.parameters, tuning.choices,
               name_of(tuning.standing), tuning.function, tuning.default_nanoseconds,
               tuning.tuned_nanoseconds, created);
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

Tuning tuning_in(const sql::Statement& row) {
  const std::string standing = row.bytes(6);
  return {.nest = row.bytes(0),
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
          .created = static_cast<std::uint64_t>(row.number(10))};
}

Result<std::vector<Tuning>> list_tunings(const std::string& cache_directory, const std::string& prefix) {
  return read_database<std::vector<Tuning>>(cache_directory, [&](sql::Database& database) {
    if (!has_table(database, "tunings"))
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

TuningOutcome add_tunings(sql::Database& database, std::span<const Tuning> tunings) {
  TuningOutcome outcome;
  std::set<std::string> nests;
  for (const Tuning& tuning : tunings) {
    const bool needs_room = tuning.is_specialisation() && tuning.standing != Standing::lost;
    if (!check_tuning(tuning) || (needs_room && !has_room_to_specialise(database, tuning)) ||
        !insert(database, tuning, static_cast<std::int64_t>(tuning.created)))
      continue;
    ++outcome.changed;
    if (!tuning.is_specialisation())
      nests.insert(tuning.nest);
  }
  outcome.outdated = keys_holding(database, nests);
  return outcome;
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
