#pragma once

#include "cache/store.h"
#include "client/courier/courier.h"
#include "support/environment.h"
#include "support/text.h"
#include "tests/support/scratch.h"

#include <gmock/gmock.h>

namespace perch::test {

/// A cache directory of its own, whose daemon runs the stand-in worker and is stopped afterwards.
struct DaemonTest : testing::Test {
  DaemonTest() {
    std::erase_if(daemon.environment, [](const std::string& entry) { return entry.starts_with("PERCH_"); });
    set("PERCH_CACHE_DIR", daemon.cache_directory);
    set("PERCH_WORKER", PERCH_STAND_IN_WORKER);
    set("STAND_IN_FOLDER", scratch.path());
  }

  ~DaemonTest() override {
    daemon.server.clear();
    static_cast<void>(control_through_courier(daemon, "stop"));
  }

  void set(std::string_view name, std::string_view value) { set_variable(daemon.environment, name, value); }

  CompileReply compile(const std::string& module, const CompileOptions& options = {}) const {
    return compile_through_courier(daemon, {module, options});
  }

  ControlReply control(const std::string& verb) const { return must(control_through_courier(daemon, verb)); }
  DaemonStatus status() const { return control("status").status; }

  bool is_stored(const std::string& module) const {
    return must(read_cached_artifact(daemon.cache_directory, compute_key(module, {}))).has_value();
  }

  struct WorkerRun {
    long process;
    std::string folder;
  };

  std::vector<WorkerRun> runs() const {
    std::vector<WorkerRun> result;
    const std::string log = read_file(scratch / "runs").value_or("");
    for (const std::string_view line : split_lines(log))
      result.push_back({std::stol(std::string(line)), std::string(line.substr(line.find(' ') + 1))});
    return result;
  }

  Scratch scratch;
  DaemonAddress daemon{scratch / "cache", "", copy_environment()};
};

} // namespace perch::test
