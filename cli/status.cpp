#include "cli/commands.h"
#include "cli/format.h"
#include "client/courier/courier.h"
#include "support/text.h"

namespace perch::cli {

Result<> status() {
  const DaemonAddress daemon = daemon_address_from_environment();
  const Result<ControlReply> reply = control_through_courier(daemon, "status");
  if (!reply)
    return failure(reply.error());
  if (!reply->running) {
    print("perchd is not running for " + one_line(daemon.cache_directory) + "; the next miss starts it\n");
    return {};
  }
  const DaemonStatus& now = reply->status;
  const auto tool = [](const std::string& path) { return path.empty() ? "none" : path; };
  print("perchd " + one_line(now.version) + " is running (process " + std::to_string(now.process) + ", up " +
        duration_text(now.uptime_seconds) + ")\n");
  print_table({{"cache", now.cache_directory},
               {"worker", tool(now.worker)},
               {"linker", tool(now.linker)},
               {"ptxas", tool(now.ptxas)},
               {"libdevice", tool(now.libdevice)},
               {"compiling", std::to_string(now.compiling)},
               {"queued", std::to_string(now.queued)},
               {"prefetches", std::to_string(now.prefetches)},
               {"preempted", std::to_string(now.preempted)},
               {"requests", std::to_string(now.requests)},
               {"hits", std::to_string(now.hits)},
               {"merged", std::to_string(now.merged)},
               {"compiled", std::to_string(now.compiled)},
               {"rejected", std::to_string(now.rejected)},
               {"failed", std::to_string(now.failed)},
               {"parts compiled", std::to_string(now.parts_compiled)},
               {"parts reused", std::to_string(now.parts_reused)}});
  return {};
}

} // namespace perch::cli
