#pragma once

#include "cache/settings.h"
#include "daemon/config/sources.h"
#include "daemon/fleet/settings.h"
#include "daemon/group.h"
#include "daemon/log.h"
#include "daemon/rpc/listen_settings.h"
#include "daemon/service/limits.h"
#include "daemon/service/worker.h"

namespace perch {

struct DaemonSettings {
  config::Purpose purpose = config::Purpose::serve;
  std::string cache_directory;
  CacheSettings cache;
  Group group;
  WorkerSettings workers;
  unsigned jobs = 1;
  QueueLimits queue;
  std::chrono::milliseconds idle_exit{0};       // Zero means never.
  std::chrono::milliseconds drain_time{25'000}; // Kubernetes waits 30 s by default.
  rpc::ListenSettings listen;
  FleetSettings fleet;
  LogSettings log;
  std::string metrics_address;

  bool on_demand() const { return purpose == config::Purpose::serve_on_demand; }
};

/// From the flags, or else the environment, or else the file.
Result<DaemonSettings> parse_settings(int argc, char** argv);

} // namespace perch
