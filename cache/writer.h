// perchd's view of the cache. Only the holder of the directory's lock may write.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "cache/parts.h"
#include "cache/provenance.h"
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

/// Any thread may call any method. Each opens the database if need be, so a cache that is deleted, or a disk
/// that fills for a while, costs only the calls in between. A database that is found to be corrupt is renamed
/// to cache.db.corrupt, and a new one is started. One with a newer schema is left untouched.
class CacheWriter {
public:
  explicit CacheWriter(std::string cache_directory) : directory_(std::move(cache_directory)) {}

  /// A row that tools other than `current` made is stale. Hits, and stale and corrupt rows, are counted.
  Result<Lookup> find(const Key& key, const Provenance& current);

  /// Replaces any row under the same key, as its next generation.
  Result<> store(const NewEntry& entry);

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
  std::mutex mutex_;
  std::optional<sql::Database> database_;
  std::uint64_t inode_ = 0; // Of the file that database_ has open.
};

} // namespace perch
