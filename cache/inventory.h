// What the cache holds, for people. Read-only, needs no daemon, and includes hits that are still in the log.
#pragma once

#include "cache/key.h"
#include "cache/parts.h"
#include "cache/provenance.h"
#include "proto/artifact.h"

#include <vector>

namespace perch {

struct EntrySummary {
  Key key;
  std::int64_t generation = 0;
  Provenance provenance;
  std::string gpu_arch;
  std::string cpu_level;
  std::string options;
  std::int64_t bytes = 0;
  std::int64_t compile_microseconds = 0;
  std::int64_t created = 0; // Unix times.
  std::int64_t last_used = 0;
  std::int64_t hits = 0;
  std::int64_t kernels = 0;
  std::string functions; // Those that hold a region, joined by commas.
};

/// The entries whose keys start with `prefix`, most recently used first.
Result<std::vector<EntrySummary>> list_entries(const std::string& cache_directory, const std::string& prefix);

/// Does not count as a hit, and does not mind a stale row.
Result<Artifact> inspect_artifact(const std::string& cache_directory, const Key& key);

struct CacheTotals {
  std::int64_t artifacts = 0;
  std::int64_t kernels = 0;
  std::int64_t bytes = 0;          // Of the artifacts.
  std::int64_t database_bytes = 0; // What the size limit applies to.
  std::int64_t compiles = 0;
  std::int64_t received = 0; // Entries that were made elsewhere.
  std::int64_t direct_hits = 0;
  std::int64_t daemon_hits = 0;
  std::int64_t microseconds_saved = 0; // What compiling took, for each of those hits.
  std::int64_t evicted = 0;
  std::int64_t retired = 0;
  std::int64_t corrupt = 0;
  PartTotals parts;
  std::int64_t parts_compiled = 0;
  std::int64_t parts_reused = 0;
};

Result<CacheTotals> read_totals(const std::string& cache_directory);

} // namespace perch
