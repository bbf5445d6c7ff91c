// A hit reads one row of `contents`. `artifacts` holds what changes with use, apart from the large values, so
// that counting a hit rewrites little. `regions`, `kernels` and `opencl` repeat parts of the artifact for
// people to query; Perch never loads code from them. Every client parses this schema on opening, so it is
// kept short.
//
// Earlier daemons go on writing to a migrated database. They insert by position, so no table of theirs may
// gain a column, and the cascades keep later tables in step with what they delete.
#include "cache/migrations.h"

#include "cache/schema.h"

#include <array>

namespace perch {
namespace {

// The first three steps are older than the table that counts them, so a database may have had them
// unrecorded.
constexpr std::array steps{Migration{"artifacts", R"(
CREATE TABLE toolchains (
  id INTEGER PRIMARY KEY,
  worker TEXT NOT NULL, libdevice TEXT NOT NULL, ptxas TEXT NOT NULL, linker TEXT NOT NULL);
CREATE TABLE artifacts (
  key TEXT PRIMARY KEY, generation INTEGER NOT NULL, toolchain INTEGER NOT NULL REFERENCES toolchains,
  gpu_arch TEXT NOT NULL, cpu_level TEXT NOT NULL, options TEXT NOT NULL,
  bytes INTEGER NOT NULL, compile_microseconds INTEGER NOT NULL,
  created INTEGER NOT NULL, last_used INTEGER NOT NULL, hits INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE contents (
  key TEXT PRIMARY KEY REFERENCES artifacts ON DELETE CASCADE, checksum TEXT NOT NULL, artifact BLOB NOT NULL);
CREATE TABLE regions (
  key TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE, region INTEGER NOT NULL,
  function TEXT NOT NULL, file TEXT NOT NULL, line INTEGER NOT NULL, plan TEXT NOT NULL, ptx TEXT NOT NULL,
  PRIMARY KEY (key, region));
CREATE TABLE kernels (
  key TEXT NOT NULL REFERENCES artifacts ON DELETE CASCADE, region INTEGER NOT NULL, kernel INTEGER NOT NULL,
  name TEXT NOT NULL, dimensions INTEGER NOT NULL,
  block_x INTEGER NOT NULL, block_y INTEGER NOT NULL, block_z INTEGER NOT NULL, parameters INTEGER NOT NULL,
  PRIMARY KEY (key, region, kernel)) WITHOUT ROWID;
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
PRAGMA user_version = 1;
)"},
                           Migration{"tunings", R"(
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
)"},
                           Migration{"parts", R"(
CREATE TABLE IF NOT EXISTS parts (
  key TEXT PRIMARY KEY, kind TEXT NOT NULL, toolchain INTEGER NOT NULL REFERENCES toolchains ON DELETE CASCADE,
  last_used INTEGER NOT NULL, checksum TEXT NOT NULL, part BLOB NOT NULL);
)"},
                           Migration{"eviction", R"(
CREATE INDEX artifacts_by_use ON artifacts (last_used);
CREATE INDEX parts_by_use ON parts (last_used);
CREATE INDEX parts_by_tools ON parts (toolchain);
)"},
                           Migration{"failures, key fields and OpenCL", R"(
CREATE TABLE IF NOT EXISTS failures (
  key TEXT PRIMARY KEY, toolchain INTEGER REFERENCES toolchains ON DELETE CASCADE,
  limits TEXT, until INTEGER, reason TEXT, error TEXT) WITHOUT ROWID;
CREATE TABLE key_fields (key TEXT PRIMARY KEY REFERENCES artifacts ON DELETE CASCADE, fields TEXT);
CREATE TABLE opencl (
  key TEXT REFERENCES artifacts ON DELETE CASCADE, region INTEGER, source TEXT, PRIMARY KEY (key, region));
)"}};

} // namespace

std::span<const Migration> migrations() {
  return steps;
}

std::size_t steps_taken(sql::Database& database) {
  if (!has_schema(database))
    return 0;
  const std::size_t taken =
      has_table(database, "migrations") ? database.number("SELECT max(step) FROM migrations") : 1;
  if (taken > steps.size())
    throw sql::Error("it has a newer schema, with " + std::to_string(taken) +
                     " migrations where this Perch knows " + std::to_string(steps.size()) +
                     "; upgrade Perch or set PERCH_CACHE_DIR");
  return std::max<std::size_t>(taken, 1);
}

void migrate(sql::Database& database) {
  const std::size_t taken = steps_taken(database);
  if (taken == 0)
    database.execute("PRAGMA auto_vacuum = INCREMENTAL");
  database.execute("PRAGMA journal_mode = WAL");
  for (std::size_t step = taken; step < steps.size(); ++step) {
    sql::Transaction transaction(database);
    database.execute(steps[step].script);
    database.execute("CREATE TABLE IF NOT EXISTS migrations (step INTEGER PRIMARY KEY, name TEXT)");
    database.run("INSERT INTO migrations VALUES (?, ?)", step + 1, steps[step].name);
    transaction.commit();
  }
}

} // namespace perch
