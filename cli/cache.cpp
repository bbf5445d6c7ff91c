#include "cli/cache.h"

#include "cache/inventory.h"
#include "cli/format.h"
#include "cli/kernels.h"
#include "client/courier/courier.h"
#include "client/opencl/binaries.h"
#include "proto/frame.h"
#include "support/cache_directory.h"

#include <algorithm>
#include <ctime>

namespace perch::cli {
namespace {

std::string ago(std::int64_t time) {
  return duration_text(std::max<std::int64_t>(std::time(nullptr) - time, 0)) + " ago";
}

DaemonAddress own_daemon() {
  DaemonAddress daemon = daemon_address_from_environment();
  daemon.server.clear();
  return daemon;
}

} // namespace

Result<CacheChange> change_cache(const std::string& verb, const ImportCall& call) {
  const Result<Descriptor> courier = start_courier(own_daemon(), verb);
  if (!courier)
    return failure(courier.error());
  const Result<std::string> frame =
      write_frame(courier->get(), encode(call)).and_then([&] { return read_frame(courier->get()); });
  if (!frame)
    return failure("perch-courier gave no reply: " + frame.error());
  Result<CacheChange> change = decode_cache_change(*frame);
  if (change && !change->error.empty())
    return failure(change->error);
  return change;
}

Result<> cache_list() {
  const auto entries = list_entries(default_cache_directory(), "");
  if (!entries)
    return failure(entries.error());
  if (entries->empty()) {
    print("the cache is empty\n");
    return {};
  }
  std::vector<std::vector<std::string>> rows{
      {"KEY", "TARGET", "KERNELS", "SIZE", "HITS", "USED", "FUNCTIONS"}};
  for (const EntrySummary& entry : *entries)
    rows.push_back({entry.key.substr(0, 12), entry.gpu_arch, std::to_string(entry.kernels),
                    size_text(entry.bytes), std::to_string(entry.hits), ago(entry.last_used),
                    entry.functions});
  print_table(rows);
  return {};
}

Result<> cache_show(const std::string& key_prefix) {
  const std::string directory = default_cache_directory();
  const auto entries = list_entries(directory, key_prefix);
  if (!entries)
    return failure(entries.error());
  if (entries->empty())
    return failure("no key starts with '" + key_prefix + "'; see perch cache list");
  if (entries->size() > 1)
    return failure(count_of(entries->size(), "key") + " start with '" + key_prefix + "'; give more digits");
  const EntrySummary& entry = entries->front();
  const Result<Artifact> artifact = inspect_artifact(directory, entry.key);
  if (!artifact)
    return failure(artifact.error());

  print_table({{"key", entry.key},
               {"generation", std::to_string(entry.generation)},
               {"target", entry.gpu_arch + ", " + entry.cpu_level},
               {"options", entry.options},
               {"size", size_text(entry.bytes)},
               {"compiled", ago(entry.created) + ", in " + duration_text(entry.compile_microseconds / 1e6)},
               {"used", ago(entry.last_used)},
               {"hits", std::to_string(entry.hits)},
               {"worker", entry.provenance.worker},
               {"linker", entry.provenance.linker},
               {"ptxas", entry.provenance.ptxas},
               {"libdevice", entry.provenance.libdevice}});
  const Result<DeviceModule> kernels = decode_device_module(artifact->device_module);
  print("\n" + (kernels && !kernels->kernels.empty() ? kernels_text(*kernels, artifact->gpu_arch)
                                                     : remarks_text(*artifact)));
  if (!artifact->regions.empty())
    print("\n" + plan_text(*artifact));
  return {};
}

Result<> cache_stats() {
  const std::string directory = default_cache_directory();
  const Result<CacheTotals> totals = read_totals(directory);
  if (!totals)
    return failure(totals.error());
  print_table({{"directory", directory},
               {"artifacts", std::to_string(totals->artifacts)},
               {"kernels", std::to_string(totals->kernels)},
               {"size", size_text(totals->bytes)},
               {"database", size_text(totals->database_bytes)},
               {"received", std::to_string(totals->received)},
               {"compiles", std::to_string(totals->compiles)},
               {"direct hits", std::to_string(totals->direct_hits)},
               {"daemon hits", std::to_string(totals->daemon_hits)},
               {"time saved", duration_text(totals->microseconds_saved / 1e6)},
               {"evicted", std::to_string(totals->evicted)},
               {"retired", std::to_string(totals->retired)},
               {"corrupt", std::to_string(totals->corrupt)},
               {"region parts", std::to_string(totals->parts.regions)},
               {"object parts", std::to_string(totals->parts.objects)},
               {"parts' size", size_text(totals->parts.bytes)},
               {"parts compiled", std::to_string(totals->parts_compiled)},
               {"parts reused", std::to_string(totals->parts_reused)}});
  return {};
}

Result<> cache_clear() {
  const DaemonAddress daemon = own_daemon();
  const Result<bool> exists = check_cache_directory(daemon.cache_directory);
  if (!exists)
    return failure(exists.error());
  const Result<ControlReply> reply = *exists ? control_through_courier(daemon, "clear") : ControlReply();
  if (!reply)
    return failure(reply.error());
  opencl::remove_binaries(own_files_directory(daemon.cache_directory));
  print("removed " + count_of(reply->removed, "artifact") +
        (reply->removed_parts ? " and " + count_of(reply->removed_parts, "part") : "") + "\n");
  return {};
}

} // namespace perch::cli
