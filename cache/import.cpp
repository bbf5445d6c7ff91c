// CacheWriter's side of `perch cache import`.
#include "cache/bundle.h"
#include "cache/schema.h"
#include "cache/writer.h"

#include <algorithm>

namespace perch {
namespace {

Result<SealKey> key_for(const CacheSettings& settings, const ImportCall& call) {
  SealKey offered;
  const bool offers = call.secret.size() == offered.secret.size();
  if (offers)
    std::ranges::copy(call.secret, offered.secret.begin());
  if (settings.key_file.empty())
    return offers ? Result<SealKey>(offered)
                  : failure("perchd has no key to check a bundle with; set key-file");
  Result<SealKey> configured = read_seal_key(settings.key_file);
  if (configured && offers && fingerprint(*configured) != fingerprint(offered))
    return failure("the bundle was sealed with another key than perchd's, which is in " + settings.key_file);
  return configured;
}

bool holds_good_entry(sql::Database& database, const Key& key) {
  const std::optional<Row> row = find_row(database, key);
  return row && row->intact && tools_are_unchanged(row->provenance) &&
         !missing_tool_has_appeared(row->provenance);
}

} // namespace

Result<CacheChange> CacheWriter::import(const ImportCall& call) {
  const Result<SealKey> key = key_for(settings_, call);
  if (!key)
    return failure(key.error());
  std::vector<BundleRecord> records;
  for (const std::string& sealed : call.records) {
    Result<BundleRecord> record = open_record(*key, sealed);
    if (!record)
      return failure("a record of the bundle is refused: " + record.error());
    records.push_back(std::move(*record));
  }

  CacheChange change;
  const std::uint64_t evicted_before = evictions_;
  const auto insert = [&](sql::Database& database, Entry& entry) {
    const Artifact artifact = decode_artifact(entry.artifact).value_or(Artifact());
    if (holds_good_entry(database, entry.key)) {
      ++change.present;
    } else if (!make_fit(entry, artifact)) {
      ++change.too_large;
    } else {
      insert_entry(database, entry, artifact, foreign_provenance());
      count(database, "received");
      ++change.stored;
    }
  };
  Result<> added = add([&](sql::Database& database) {
    change = {};
    for (BundleRecord& record : records) {
      const TuningOutcome outcome = add_tunings(database, record.tunings);
      change.tunings += outcome.changed;
      for (const Key& outdated : outcome.outdated)
        delete_entry(database, outdated);
      if (!record.entry.key.empty())
        insert(database, record.entry);
    }
    entries_ = count_entries(database);
  });
  while (added && oversized_) // The next records may come faster than maintain would evict.
    added = evict_step();
  change.evicted = evictions_ - evicted_before;
  return added.map([&] { return change; });
}

} // namespace perch
