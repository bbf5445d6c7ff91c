#pragma once

#include "daemon/service/worker.h"

#include <optional>

namespace perch {

struct DaemonSettings {
  std::string cache_directory;
  WorkerSettings workers;
  unsigned jobs = 1;
  std::chrono::milliseconds idle_exit{0}; // Zero means never.
  bool on_demand = false;                 // A courier started it, and reads its stderr until it listens.
};

/// From the flags, or else the environment. No value after --help or --version has been answered.
Result<std::optional<DaemonSettings>> parse_settings(int argc, char** argv);

} // namespace perch
