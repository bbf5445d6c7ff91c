// The tables behind tuning. `tunings` belongs to no artifact, and so outlives them all. `nests` and `sources`
// say which artifacts hold a nest, and how to compile each again. A function that is given a connection
// throws sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "proto/artifact.h"
#include "proto/tuning.h"

namespace perch {

/// A larger module is not kept, so a change to its tunings removes its artifact instead of renewing it.
inline constexpr std::size_t largest_source = 16 << 20;

/// The tunings of the nests whose hashes start with `prefix`, newest first. Read-only, and needs no daemon.
Result<std::vector<Tuning>> list_tunings(const std::string& cache_directory, const std::string& prefix);

/// Stands for those of `tunings` that shape the artifact's code.
std::string tunings_digest(const Artifact& artifact, std::span<const Tuning> tunings);

/// What an artifact was compiled from.
struct Source {
  CompileRequest request;
  std::string tunings; // A digest.
};

struct TuningOutcome {
  std::uint64_t changed = 0;
  std::vector<Key> outdated; // Most recently used first. A new specialisation outdates nothing.
};

/// From a row that starts with the table's columns.
Tuning tuning_in(const sql::Statement& row);

/// Those that have code, newest first.
std::vector<Tuning> live_tunings(sql::Database& database);

/// A specialisation that is known or past the bounds is ignored, and so is a result for one not on trial.
TuningOutcome apply_change(sql::Database& database, const TuningChange& change);

/// Adds those that were measured elsewhere, or salvaged. What the table holds already wins.
TuningOutcome add_tunings(sql::Database& database, std::span<const Tuning> tunings);

/// No value if there is none, or if it would no longer give that key.
std::optional<Source> find_source(sql::Database& database, const Key& key);

} // namespace perch
