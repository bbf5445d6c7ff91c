#pragma once

#include "cache/inventory.h"
#include "cache/schema.h"
#include "cache/store.h"
#include "cache/writer.h"
#include "tests/proto/sample.h"
#include "tests/support/scratch.h"

#include <gmock/gmock.h>

namespace perch::test {

/// Does all the upkeep that is due, and returns what there was to log.
inline std::string settle(CacheWriter& writer) {
  std::string events;
  for (Maintenance done{.unfinished = true}; done.unfinished;) {
    done = must(writer.maintain());
    for (const std::string& event : done.events)
      events += event + "\n";
  }
  return events;
}

inline std::int64_t size_of(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_size : 0;
}

inline Tuning sample_tuning(std::string choices = "chunk=4", std::string size_class = "64x64") {
  return {std::string(64, 'a'), TunedRoute::cpu, "a CPU", std::move(size_class), "", std::move(choices)};
}

/// A cache directory, with its tools and its writer. Entries are named by their modules.
struct Cache {
  static Key key_of(const std::string& module) { return compute_key(module, {}); }

  static std::string artifact_of(const std::string& module, std::size_t size = 0) {
    Artifact artifact = sample_artifact();
    artifact.host_ir = module + std::string(size, '.');
    return encode(artifact);
  }

  Result<> try_put(const CompileRequest& request, std::size_t size = 0) {
    return writer->store({compute_key(request.module, request.options), request.options, tools,
                          artifact_of(request.module, size), 1000, &request});
  }
  void put(const std::string& module, std::size_t size = 0) { must(try_put({module}, size)); }

  /// Is no use of it.
  bool holds(const std::string& module) const {
    return bool(inspect_artifact(scratch.path(), key_of(module)));
  }

  std::optional<std::string> read(const std::string& module) const {
    return must(read_cached_artifact(scratch.path(), key_of(module)));
  }
  Lookup::Kind find(const std::string& module) { return must(writer->find(key_of(module), tools)).kind; }

  void restart(const CacheSettings& settings = {}) { writer.emplace(scratch.path()).configure(settings); }
  sql::Database open() const { return {path, sql::Access::write}; }
  std::int64_t bytes_on_disk() const { return size_of(path) + size_of(path + "-wal"); }

  Scratch scratch;
  std::string path = database_path(scratch.path());
  Provenance tools{stamp_of(scratch.add("worker")), unwanted_tool, stamp_of(scratch.add("ptxas")),
                   stamp_of(scratch.add("ld"))};
  std::optional<CacheWriter> writer{std::in_place, scratch.path()};
};

} // namespace perch::test
