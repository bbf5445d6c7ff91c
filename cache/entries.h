// An entry is an artifact and the rows that go with it. A function that is given a connection throws
// sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "cache/provenance.h"
#include "proto/artifact.h"
#include "proto/tuning.h"

namespace perch {

struct NewEntry {
  const Key& key;
  const CompileOptions& options;
  const Provenance& provenance;
  std::string_view artifact; // Encoded.
  std::uint64_t compile_microseconds = 0;
  const CompileRequest* source = nullptr; // What a new generation would be compiled from.
  std::span<const Tuning> tunings;        // Those that the compile was given.
  bool fetched = false;                   // Another machine had it, perhaps from the same tools.
};

/// All of an entry that would mean the same in another cache.
struct Entry {
  Key key;
  std::string artifact; // Encoded.
  std::uint64_t compile_microseconds = 0;
  std::string gpu_arch; // These three are for people.
  std::string cpu_level;
  std::string options;
  std::string key_fields; // As text. This and the rest may be empty.
  std::string source;     // An encoded CompileRequest.
  std::string tunings;    // The digest of those that it was compiled with.
  bool operator==(const Entry&) const = default;
};

/// The tables that have rows for an entry, in an order in which those can be deleted.
inline constexpr std::array entry_tables{"key_fields", "sources", "nests",    "opencl",
                                         "kernels",    "regions", "contents", "artifacts"};

/// Here and below, `artifact` is the entry's own, decoded.
Entry entry_of(const NewEntry& made, const Artifact& artifact);

/// About how many bytes its rows hold.
std::uint64_t footprint(const Entry& entry, const Artifact& artifact);

/// Adds the row if there is none.
std::int64_t toolchain_id(sql::Database& database, const Provenance& tools);

/// Replaces any entry under the same key, as its next generation. False if there was one.
bool insert_entry(sql::Database& database, const Entry& entry, const Artifact& artifact,
                  const Provenance& tools);

std::int64_t count_entries(sql::Database& database);

/// Forgets the key's failure too.
void delete_entry(sql::Database& database, const Key& key);

} // namespace perch
