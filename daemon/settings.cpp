#include "daemon/settings.h"

#include "daemon/metrics.h"
#include "support/cache_directory.h"
#include "support/files.h"

#include <algorithm>
#include <thread>

namespace perch {
namespace {

using namespace std::chrono_literals;

constexpr auto unset = -1ms;

Result<> check_not_empty(const std::string& path) {
  return path.empty() ? failure("a path, but is empty") : Result<>();
}

/// docs/service.md lists these.
std::vector<config::Setting> table_for(DaemonSettings& all) {
  using namespace config;
  WorkerSettings& workers = all.workers;
  return {
      // The cache
      checked(path("cache-dir", all.cache_directory, "Holds cache.db and the socket"), check_not_empty),
      size("cache-size", all.cache.size_limit, "The cache's cap (default: 5G)"),
      path("key-file", all.cache.key_file, "The secret that authenticates imports and entries in Redis"),

      // Workers
      path("worker", workers.program, "The perch-worker to run"),
      path("libdevice", workers.libdevice, "libdevice.10.bc, or none (default: search)"),
      path("ptxas", workers.ptxas, "ptxas, or none (default: search)"),
      path("linker", workers.linker, "An ELF linker (default: search)"),
      seconds("time-limit", workers.time_limit, 86400, "Seconds for a compile (default: 120)"),
      mebibytes("memory-limit", workers.memory_limit, 999999, "MiB for a compile (default: 4096)"),

      // The queue
      number("jobs", all.jobs, 1, 1024, "Compiles at once (default: the cores, at most 8)"),
      number("queue-length", all.queue.length, 1, 65536, "Compiles that may wait or run (default: 1024)"),
      mebibytes("queue-size", all.queue.bytes, 999999, "MiB that their requests may take (default: 1024)"),
      number("client-share", all.queue.client_share, 1, 65536, "How many may be one client's (default: 512)"),
      mebibytes("module-size", all.queue.module_bytes, largest_module >> 20,
                "MiB for a module (default: 256)"),
      seconds("remember-failures", all.queue.failure_memory, 999999,
              "Seconds for which a crash or a passed limit is not tried again (default: 600)"),

      // Other machines

      // The process
      seconds("idle-exit", all.idle_exit, 999999,
              "Exit after this many idle seconds (default: 300 on demand, else never)"),
      seconds("drain-time", all.drain_time, 86400, "Seconds that compiles get after SIGTERM (default: 25)"),
      choice("log-level", all.log.level, {"debug", "info", "warn", "error", "off"},
             "debug, info (the default), warn, error or off"),
      choice("log-format", all.log.format, {"text", "json"}, "text (the default) or json"),
      checked(text("metrics-listen", all.metrics_address, "Serve Prometheus metrics at this ADDRESS:PORT"),
              check_metrics_address),
  };
}

} // namespace

Result<DaemonSettings> parse_settings(int argc, char** argv) {
  DaemonSettings settings{.cache_directory = default_cache_directory(), .idle_exit = unset};
  WorkerSettings& workers = settings.workers;
  workers.program = program_folder() + "/perch-worker";
  workers.time_limit = 120s;
  workers.memory_limit = std::uint64_t{4096} << 20;
  settings.jobs = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);

  const Result<config::Purpose> purpose = config::apply_sources(argc, argv, table_for(settings));
  if (!purpose)
    return failure(purpose.error());
  settings.purpose = *purpose;

  settings.cache_directory = absolute_path(settings.cache_directory);
  workers.program = absolute_path(workers.program);
  workers.scratch = settings.cache_directory + "/perchd.tmp";
  if (settings.idle_exit == unset)
    settings.idle_exit = settings.on_demand() ? 300s : 0s;
  // A user may have several such daemons, which could not all have the port.
  if (settings.on_demand())
    settings.metrics_address.clear();
  return settings;
}

} // namespace perch
