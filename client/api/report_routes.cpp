#include "client/api/report_routes.h"

#include "client/cpu/workers.h"

#include <numeric>

namespace perch {
namespace {

/// As they were at one moment, so that the report agrees with itself.
using Counts = std::array<std::uint64_t, fallback_names.size()>;

Counts read_counts(const ReasonCounts& live) {
  Counts counts{};
  std::ranges::copy(live, counts.begin());
  return counts;
}

void describe_reasons(JsonWriter& json, std::string_view key, const Counts& counts) {
  json.object(key, [&] {
    for (std::size_t i = 0; i < counts.size(); ++i)
      if (counts[i] > 0)
        json.number(fallback_names[i], counts[i]);
  });
}

void describe_times(JsonWriter& json, const ByRoute<RouteTimes>& all, gpu::Api api) {
  for (const Route route : all_routes)
    if (const RouteTimes& times = all[route]; times.runs > 0)
      json.object(route == Route::gpu ? name_of(api) : route_names[static_cast<std::size_t>(route)], [&] {
        const std::uint64_t total = times.nanoseconds;
        json.number("runs", times.runs);
        json.fine_milliseconds("total_ms", std::chrono::nanoseconds(total));
        json.fine_milliseconds("best_ms",
                               std::chrono::nanoseconds(std::min(times.best_nanoseconds.load(), total)));
      });
}

} // namespace

void describe_routes(JsonWriter& json, const abi::Region& region, std::uint64_t gpu_runs) {
  Counts fallbacks = read_counts(region.fallbacks);
  fallbacks[static_cast<std::size_t>(Fallback::too_small)] += region.small_calls.total();
  const std::uint64_t serial = region.cpu.serial;
  const std::uint64_t threaded = region.cpu.threaded;
  const gpu::Api api = region.program.device.api;
  json.object("runs", [&] {
    for (const gpu::Api each : {gpu::Api::cuda, gpu::Api::opencl})
      json.number(name_of(each), each == api ? gpu_runs : 0);
    json.number("cpu", serial + threaded);
    json.number("original", std::accumulate(fallbacks.begin(), fallbacks.end(), std::uint64_t{0}));
  });
  describe_reasons(json, "fallbacks", fallbacks);
  if (region.info.cpu.present)
    json.object("cpu", [&] {
      json.number("serial", serial);
      json.number("threaded", threaded);
      json.number("max_threads", region.cpu.max_threads);
      describe_reasons(json, "not_on_gpu", read_counts(region.detours));
      if (const std::string why = cpu::why_no_threads(); region.info.cpu.threaded && !why.empty())
        json.text("threads_error", why);
    });
  json.object("times", [&] { describe_times(json, region.times, api); });
}

} // namespace perch
