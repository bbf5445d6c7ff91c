#include "cli/commands.h"
#include "cli/format.h"
#include "cli/status_fleet.h"
#include "cli/status_json.h"
#include "client/courier/courier.h"
#include "support/text.h"

namespace perch::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using std::to_string;

std::string hit_rate_text(const DaemonStatus& now) {
  const std::optional<double> rate = hit_rate(now);
  if (!rate)
    return "none yet";
  const auto tenths = static_cast<unsigned>(*rate * 1000); // Rounded down, so 100% means that none missed.
  return to_string(tenths / 10) + "." + to_string(tenths % 10) + "%";
}

std::string queued_text(const DaemonStatus& now) {
  if (now.queued == 0)
    return "0";
  return to_string(now.queued) + " (" + to_string(now.queued_awaited) + " awaited, " +
         to_string(now.queued_prefetches) + " prefetched, " + to_string(now.queued_abandoned) + " abandoned)";
}

Rows summary(const DaemonStatus& now) {
  const auto tool = [](const std::string& path) { return path.empty() ? "none" : path; };
  return {{"cache", now.cache_directory},
          {"cache size",
           size_text(now.cache_bytes) + (now.cache_limit ? " of " + size_text(now.cache_limit) : "")},
          {"artifacts", to_string(now.cache_entries)},
          {"evictions", to_string(now.evictions)},
          {"worker", tool(now.worker)},
          {"linker", tool(now.linker)},
          {"ptxas", tool(now.ptxas)},
          {"libdevice", tool(now.libdevice)},
          {"compiling", to_string(now.compiling)},
          {"queued", queued_text(now)},
          {"prefetches", to_string(now.prefetches)},
          {"preempted", to_string(now.preempted)},
          {"hit rate", hit_rate_text(now)},
          {"compile time saved", duration_text(now.saved_microseconds / 1e6)},
          {"direct hits", to_string(now.direct_hits)},
          {"requests", to_string(now.requests)},
          {"hits", to_string(now.hits)},
          {"merged", to_string(now.merged)},
          {"compiled", to_string(now.compiled)},
          {"rejected", to_string(now.rejected)},
          {"failed",
           to_string(now.failed) + (now.remembered ? " (" + to_string(now.remembered) + " remembered)" : "")},
          {"parts compiled", to_string(now.parts_compiled)},
          {"parts reused", to_string(now.parts_reused)}};
}

Rows failures(const DaemonStatus& now) {
  Rows rows{{"FAILURE", "COUNT"}};
  for (const FailureCount& failure : now.failures)
    rows.push_back({failure.reason, to_string(failure.count)});
  return rows;
}

Rows clients(const DaemonStatus& now) {
  Rows rows{{"CALLER", "CLIENT", "COMPILING", "AWAITED", "PREFETCHED", "ABANDONED", "SIZE"}};
  for (const ClientLoad& load : now.clients)
    rows.push_back({load.caller, load.client.empty() ? "-" : load.client, to_string(load.compiling),
                    to_string(load.awaited), to_string(load.prefetches), to_string(load.abandoned),
                    size_text(load.bytes)});
  return rows;
}

} // namespace

Result<> status(bool json) {
  const DaemonAddress daemon = daemon_address_from_environment();
  const Result<ControlReply> reply = control_through_courier(daemon, "status");
  if (!reply)
    return failure(reply.error());
  if (json) {
    print(status_json(*reply));
    return {};
  }
  if (!reply->running) {
    print("perchd is not running for " + one_line(daemon.cache_directory) + "; the next miss starts it\n");
    return {};
  }
  const DaemonStatus& now = reply->status;
  print("perchd " + one_line(now.version) + " is running (process " + to_string(now.process) + ", up " +
        duration_text(now.uptime_seconds) + (now.draining ? "), and draining\n" : ")\n"));
  print_table(summary(now));
  for (const Rows& table : {fleet_rows(now.fleet), failures(now), clients(now)})
    if (table.size() > 1) {
      print("\n");
      print_table(table);
    }
  return {};
}

} // namespace perch::cli
