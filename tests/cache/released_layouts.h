// The database as releases have made it. Each text adds to the one before, and none ever changes.
#pragma once

#include <array>

namespace perch::test {

inline constexpr std::array released_layouts{R"(
PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA user_version = 1;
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
)",
                                             R"(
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
)",
                                             R"(
CREATE TABLE IF NOT EXISTS parts (
  key TEXT PRIMARY KEY, kind TEXT NOT NULL, toolchain INTEGER NOT NULL REFERENCES toolchains ON DELETE CASCADE,
  last_used INTEGER NOT NULL, checksum TEXT NOT NULL, part BLOB NOT NULL);
)"};

} // namespace perch::test
