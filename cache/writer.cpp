// Looking up and storing. upkeep.cpp and import.cpp have the rest of CacheWriter.
#include "cache/writer.h"

#include "cache/checked_rows.h"
#include "cache/schema.h"

#include <algorithm>

namespace perch {
namespace {

std::size_t heap_bytes(const Row& row) {
  const auto& [worker, libdevice, ptxas, linker] = row.provenance;
  return row.artifact.size() + worker.size() + libdevice.size() + ptxas.size() + linker.size();
}

} // namespace

CacheWriter::~CacheWriter() {
  if ((ledger_.has_counts() || ledger_.keys() > 0) && connections_.exists())
    static_cast<void>(fold_hits());
}

void CacheWriter::configure(const CacheSettings& settings) {
  settings_ = settings;
  if (settings.size_limit) // A small cache is not to be dwarfed by its log.
    connections_.set_log_size(std::clamp<std::int64_t>(settings.size_limit / 8, 128 << 10, 8 << 20));
}

bool CacheWriter::fits(std::uint64_t bytes) const {
  constexpr std::uint64_t empty_database = 128 << 10;
  return settings_.size_limit == 0 || bytes + bytes / 64 + empty_database <= settings_.size_limit;
}

bool CacheWriter::make_fit(Entry& entry, const Artifact& artifact) const {
  if (!fits(footprint(entry, artifact)))
    entry.source.clear();
  return fits(footprint(entry, artifact));
}

// A copy stands for the row only while the database is as it was, and for a second at most, in case a change
// by another program goes unseen.
Result<std::optional<Row>> CacheWriter::find_row(const Key& key) {
  const Connections::State state = connections_.state();
  const auto now = std::chrono::steady_clock::now();
  if (const auto recent = recent_.find(key); recent && recent->state == state && now < recent->expiry)
    return recent->row;

  static constinit CheckedRows checked; // What it knows is true of any cache.
  Result<std::optional<Row>> found = read<std::optional<Row>>(
      [&](sql::Database& database) { return perch::find_row(database, key, &checked); });
  if (const Row* row = found && *found ? &**found : nullptr; row && row->intact)
    recent_.add(key, heap_bytes(*row), [&] { return RecentRow{*row, state, now + std::chrono::seconds(1)}; });
  return found;
}

Result<Lookup> CacheWriter::find(const Key& key, const Provenance& current) {
  Result<std::optional<Row>> found = find_row(key);
  if (!found)
    return failure(found.error());
  std::optional<Row>& row = *found;
  if (!row)
    return Lookup{};
  if (!row->intact) {
    ledger_.note("corrupt");
    return Lookup{Lookup::Kind::corrupt};
  }
  if (row->provenance != current && row->provenance != foreign_provenance()) {
    ledger_.note("retired");
    return Lookup{Lookup::Kind::stale};
  }
  ledger_.note_hit(key, static_cast<std::int64_t>(row->compile_microseconds));
  return Lookup{Lookup::Kind::hit, std::move(row->artifact), row->compile_microseconds};
}

Result<> CacheWriter::store(const NewEntry& made) {
  const Result<Artifact> artifact = decode_artifact(made.artifact);
  if (!artifact)
    return failure(artifact.error());
  Entry entry = entry_of(made, *artifact);
  if (make_fit(entry, *artifact))
    return add([&](sql::Database& database) {
      entries_ += insert_entry(database, entry, *artifact, made.provenance) ? 1 : 0;
      count(database, made.fetched || made.provenance == foreign_provenance() ? "received" : "compiles");
    });
  static_cast<void>(remove(made.key)); // An earlier generation would be out of date.
  return failure("the entry " + made.key.substr(0, 12) + " is not kept: its " +
                 std::to_string(footprint(entry, *artifact)) +
                 " bytes do not fit the cache's size limit; raise PERCH_CACHE_SIZE");
}

Result<> CacheWriter::remove(const Key& key) {
  return connections_.write([&](sql::Database& database) {
    sql::Transaction transaction(database);
    entries_ -= database.number("SELECT count(*) FROM artifacts WHERE key = ?", key);
    delete_entry(database, key);
    transaction.commit();
  });
}

Result<> CacheWriter::remember_failure(const Key& key, const Provenance& tools, std::string_view reason,
                                       std::string_view error, std::int64_t until, std::string_view limits) {
  return add([&](sql::Database& database) {
    insert_failure(database, key, toolchain_id(database, tools),
                   {std::string(reason), std::string(error), until, tools, std::string(limits)});
  });
}

Result<std::optional<RememberedFailure>> CacheWriter::find_failure(const Key& key, const Provenance& tools,
                                                                   std::string_view limits) {
  std::optional<RememberedFailure> found; // A database that has yet to be migrated holds none.
  connections_.try_read([&](sql::Database& database) { found = perch::find_failure(database, key); });
  if (found && (found->tools != tools || found->limits != limits))
    found.reset();
  return found;
}

Result<FoundPart> CacheWriter::find_part(const PartMessage& question, const Provenance& tools) {
  const Key key = part_key(question, tools);
  Result<FoundPart> found =
      read<FoundPart>([&](sql::Database& database) { return perch::find_part(database, key); });
  if (found && found->corrupt)
    ledger_.note("corrupt");
  else if (found && !found->bytes.empty())
    ledger_.note_part(key);
  return found;
}

Result<> CacheWriter::store_part(const PartMessage& part, const Provenance& tools) {
  if (!fits(part.bytes.size()))
    return failure("a part is not kept: it does not fit the cache's size limit");
  return add([&](sql::Database& database) {
    insert_part(database, part_key(part, tools), part, toolchain_id(database, tools));
    count(database, "parts_compiled");
  });
}

Result<std::vector<Tuning>> CacheWriter::tunings() {
  return read<std::vector<Tuning>>(live_tunings);
}

Result<TuningOutcome> CacheWriter::change_tunings(const TuningChange& change) {
  TuningOutcome outcome;
  return connections_.write([&](sql::Database& database) { outcome = apply_change(database, change); })
      .map([&] { return std::move(outcome); });
}

Result<std::optional<Source>> CacheWriter::source(const Key& key) {
  return read<std::optional<Source>>([&](sql::Database& database) { return find_source(database, key); });
}

} // namespace perch
