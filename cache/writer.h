// perchd's view of the cache. Only the holder of the directory's lock may write.
#pragma once

#include "cache/connections.h"
#include "cache/entries.h"
#include "cache/failures.h"
#include "cache/parts.h"
#include "cache/recent.h"
#include "cache/schema.h"
#include "cache/settings.h"
#include "cache/tunings.h"
#include "cache/uses.h"
#include "proto/cache_change.h"

namespace perch {

struct Lookup {
  enum class Kind { hit, miss, stale, corrupt };
  Kind kind = Kind::miss;
  std::string artifact; // Encoded. Set for a hit.
  std::uint64_t compile_microseconds = 0;
};

struct Cleared {
  std::int64_t artifacts = 0;
  std::int64_t parts = 0;
};

struct CacheUsage {
  std::uint64_t bytes = 0; // Of cache.db.
  std::uint64_t size_limit = 0;
  std::uint64_t entries = 0;
  std::uint64_t evictions = 0; // This and the rest count from the daemon's start.
  std::uint64_t direct_hits = 0;
  std::uint64_t direct_microseconds_saved = 0; // What compiling took, for each of those hits.
};

struct Maintenance {
  bool unfinished = false;         // Call again soon.
  std::vector<std::string> events; // For the log.
};

/// Any thread may call any method. Those that only read write nothing, and wait for no writer. What has been
/// stored survives the death of the process. connections.h says what becomes of a damaged database.
class CacheWriter {
public:
  explicit CacheWriter(std::string cache_directory)
      : directory_(std::move(cache_directory)), connections_(directory_) {}

  /// Writes the hits that are still in memory.
  ~CacheWriter();

  /// Comes before any other call.
  void configure(const CacheSettings& settings);
  const CacheSettings& settings() const { return settings_; }

  /// A row that tools other than `current` made here is stale. Hits, and stale and corrupt rows, are counted.
  Result<Lookup> find(const Key& key, const Provenance& current);

  /// Frees the copies that `find` keeps of the rows that it has just read.
  void forget_recent() { recent_.clear(); }

  /// Replaces any row under the same key, as its next generation, and evicts to make room. Fails for an
  /// entry that is too large for the size limit.
  Result<> store(const NewEntry& made);

  Result<> remove(const Key& key);

  /// `until` is a Unix time. Storing the key forgets its failure.
  Result<> remember_failure(const Key& key, const Provenance& tools, std::string_view reason,
                            std::string_view error, std::int64_t until, std::string_view limits = {});

  /// No value if it has expired, or was under other tools or limits.
  Result<std::optional<RememberedFailure>> find_failure(const Key& key, const Provenance& tools,
                                                        std::string_view limits = {});

  /// Parts that other tools made are not found. Those that are reused, stored or corrupt are counted.
  Result<FoundPart> find_part(const PartMessage& question, const Provenance& tools);
  Result<> store_part(const PartMessage& part, const Provenance& tools);

  /// These three are as in cache/tunings.h.
  Result<std::vector<Tuning>> tunings();
  Result<TuningOutcome> change_tunings(const TuningChange& change);
  Result<std::optional<Source>> source(const Key& key);

  /// Stores all of the records or none. They must be sealed with the configured key. Where there is none,
  /// the call's own is used, so the caller must be one who could write the cache anyway.
  Result<CacheChange> import(const ImportCall& call);

  /// Removes what cache/verify.h finds.
  Result<CacheChange> repair();

  /// Removes every artifact, part, failure and counter, and returns the space to the disk. Tunings stay.
  Result<Cleared> clear();

  /// One short step of whatever upkeep is due: migrating, writing hits down, retiring entries whose tools
  /// have changed, evicting, and returning space. For one thread at a time.
  Result<Maintenance> maintain();

  /// Writes down all hits so far, the hit log's too.
  Result<> fold_hits();

  /// Cheap, and as current as the database and the hit log are.
  CacheUsage usage();

private:
  struct RecentRow {
    Row row;
    Connections::State state; // From before it was read.
    std::chrono::steady_clock::time_point expiry;
  };

  Result<std::optional<Row>> find_row(const Key& key);

  template <typename T>
  Result<T> read(const auto& work) {
    T value{};
    const Result<> done = connections_.read([&](sql::Database& database) { value = work(database); });
    return done ? Result<T>(std::move(value)) : failure(done.error());
  }

  bool fits(std::uint64_t bytes) const;
  /// Drops the entry's source if that is what it takes.
  bool make_fit(Entry& entry, const Artifact& artifact) const;

  /// Writes down recent uses, runs `insert` in the same transaction, and then makes room.
  Result<> add(const Connections::Work& insert);
  void write_recent_uses(sql::Database& database, bool with_hit_log);
  Result<> write_all_uses();
  Result<> evict_step();
  Result<> start_round();
  Result<> retire_step(std::vector<std::string>& events);

  const std::string directory_;
  CacheSettings settings_;
  Connections connections_;
  UseLedger ledger_;
  Recent<RecentRow> recent_{8 << 20};
  std::atomic<bool> oversized_ = false;
  std::atomic<bool> shrunk_ = false; // The disk gets the space at the next checkpoint.
  std::atomic<std::int64_t> entries_ =
      0; // Counting reads a whole index, so each round does it, and few else.
  std::atomic<std::uint64_t> evictions_ = 0;
  std::atomic<std::uint64_t> direct_hits_ = 0;
  std::atomic<std::uint64_t> direct_microseconds_saved_ = 0;

  // Only for maintain().
  std::optional<std::chrono::steady_clock::time_point> next_round_;
  std::optional<std::int64_t> retired_; // So far, while it is retiring.

  std::mutex measuring_; // Guards the last answer of usage(), and the state of the cache that it was for.
  CacheUsage usage_;
  std::optional<std::pair<std::uint64_t, std::int64_t>> measured_at_;
};

} // namespace perch
