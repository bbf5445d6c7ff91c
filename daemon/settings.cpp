#include "daemon/settings.h"

#include "support/cache_directory.h"
#include "support/files.h"

#include <CLI/CLI.hpp>

#include <thread>

namespace perch {
namespace {

std::chrono::milliseconds from_seconds(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

/// Unlike CLI::Range, this refuses NaN and names the variable, which may be where the value came from.
CLI::Validator between(double lowest, double highest, const std::string& variable) {
  const auto check = [=](const std::string& text) -> std::string {
    if (double value = 0; CLI::detail::lexical_cast(text, value) && value >= lowest && value <= highest)
      return {};
    std::ostringstream message;
    message << variable << " must be a number from " << lowest << " to " << highest << ", not '" << text
            << "'";
    return message.str();
  };
  return {check, ""};
}

} // namespace

Result<std::optional<DaemonSettings>> parse_settings(int argc, char** argv) {
  DaemonSettings settings{.cache_directory = default_cache_directory(),
                          .workers = {.program = program_folder() + "/perch-worker"},
                          .jobs = std::clamp(std::thread::hardware_concurrency(), 1U, 8U)};
  WorkerSettings& workers = settings.workers;
  double time_limit = 120;
  double idle_exit = -1;
  std::uint64_t memory_limit = 4096;

  CLI::App app("Compiles modules for Perch's clients, and keeps the results in a cache.", "perchd");
  const auto path = [&](const char* flag, const char* variable, std::string& value, const char* help) {
    app.add_option(flag, value, help)->envname(variable)->type_name("PATH");
  };
  const auto number = [&](const char* flag, const char* variable, auto& value, double lowest, double highest,
                          const char* help) {
    app.add_option(flag, value, help)
        ->envname(variable)
        ->type_name("N")
        ->check(between(lowest, highest, variable));
  };
  app.set_version_flag("--version", "perchd " PERCH_VERSION);
  path("--cache-dir", "PERCH_CACHE_DIR", settings.cache_directory, "Holds cache.db and the socket");
  path("--worker", "PERCH_WORKER", workers.program, "The perch-worker to run");
  path("--libdevice", "PERCH_LIBDEVICE", workers.libdevice, "libdevice.10.bc, or none (default: search)");
  path("--ptxas", "PERCH_PTXAS", workers.ptxas, "ptxas, or none (default: search)");
  path("--linker", "PERCH_LINKER", workers.linker, "An ELF linker (default: search)");
  number("--jobs", "PERCH_JOBS", settings.jobs, 1, 1024, "Compiles at once (default: the cores, at most 8)");
  number("--time-limit", "PERCH_TIME_LIMIT", time_limit, 0, 86400, "Seconds for a compile (default: 120)");
  number("--memory-limit", "PERCH_MEMORY_LIMIT", memory_limit, 0, 999999,
         "MiB for a compile (default: 4096)");
  number("--idle-exit", "PERCH_IDLE_EXIT", idle_exit, 0, 999999,
         "Exit after this many idle seconds (default: 300 on demand, else never)");
  app.add_flag("--on-demand", settings.on_demand, "Log to perchd.log, and close stderr once listening");
  app.footer("A limit of 0 means none.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    app.exit(answered);
    return std::optional<DaemonSettings>();
  } catch (const CLI::ParseError& error) {
    return failure(error.what());
  }

  if (settings.cache_directory.empty())
    return failure("--cache-dir: the path is empty");
  settings.cache_directory = absolute_path(settings.cache_directory);
  settings.idle_exit = from_seconds(idle_exit >= 0 ? idle_exit : settings.on_demand ? 300 : 0);
  workers.program = absolute_path(workers.program);
  workers.time_limit = from_seconds(time_limit);
  workers.memory_limit = memory_limit << 20;
  workers.scratch = settings.cache_directory + "/perchd.tmp";
  return std::optional(std::move(settings));
}

} // namespace perch
