// perchd's view of the cache. Only the holder of the directory's lock may write.
#pragma once

#include "cache/database.h"
#include "cache/failures.h"
#include "cache/key.h"
#include "cache/parts.h"
#include "cache/provenance.h"
#include "cache/settings.h"
#include "cache/tunings.h"

#include <mutex>
#include <optional>

namespace perch {

struct Lookup {
  enum class Kind { hit, miss, stale, corrupt };
  Kind kind = Kind::miss;
  std::string artifact; // Encoded. Set for a hit.
  std::uint64_t compile_microseconds = 0;
};

struct NewEntry {
  const Key& key;
  const CompileOptions& options;
  const Provenance& provenance;
  std::string_view artifact; // Encoded.
  std::uint64_t compile_microseconds = 0;
  const CompileRequest* source = nullptr; // What a new generation would be compiled from.
  std::span<const Tuning> tunings;        // Those that the compile was given.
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

/// Any thread may call any method. Each opens the database if need be, so a cache that is deleted, or a disk
/// that fills for a while, costs only the calls in between. A database that is found to be corrupt is renamed
/// to cache.db.corrupt, and a new one is started. One with a newer schema is left untouched.
class CacheWriter {
public:
  explicit CacheWriter(std::string cache_directory) : directory_(std::move(cache_directory)) {}

  /// Comes before any other call.
  void configure(const CacheSettings& settings) { settings_ = settings; }
  const CacheSettings& settings() const { return settings_; }

  /// A row that tools other than `current` made is stale. Hits, and stale and corrupt rows, are counted.
  Result<Lookup> find(const Key& key, const Provenance& current);

  /// Replaces any row under the same key, as its next generation.
  Result<> store(const NewEntry& entry);

  /// `until` is a Unix time. Storing the key forgets its failure.
  Result<> remember_failure(const Key& key, const Provenance& tools, std::string_view reason,
                            std::string_view error, std::int64_t until, std::string_view limits = {});

  /// No value if it has expired, or was under other tools or limits.
  Result<std::optional<RememberedFailure>> find_failure(const Key& key, const Provenance& tools,
                                                        std::string_view limits = {});

  /// One short step of whatever upkeep is due.
  Result<Maintenance> maintain();

  CacheUsage usage();

  Result<> remove(const Key& key);

  /// Parts that other tools made are not found. Those that are reused, stored or corrupt are counted.
  Result<FoundPart> find_part(const PartMessage& question, const Provenance& tools);
  Result<> store_part(const PartMessage& part, const Provenance& tools);

  /// These three are as in cache/tunings.h.
  Result<std::vector<Tuning>> tunings();
  Result<TuningOutcome> change_tunings(const TuningChange& change);
  Result<std::optional<Source>> source(const Key& key);

  /// Removes the artifacts and parts whose tools have changed on disk, and says how many artifacts went.
  Result<std::int64_t> retire_stale();

  /// Moves the hit log into the database.
  Result<> fold_hits();

  /// Removes every artifact, part and counter, and returns the space to the disk. Tunings stay.
  Result<Cleared> clear();

private:
  template <typename T>
  Result<T> with_database(const auto& work);
  void open();
  void set_aside();

  const std::string directory_;
  CacheSettings settings_;
  std::int64_t next_tidy_ = 0;
  std::mutex mutex_;
  std::optional<sql::Database> database_;
  std::uint64_t inode_ = 0; // Of the file that database_ has open.
};

} // namespace perch
