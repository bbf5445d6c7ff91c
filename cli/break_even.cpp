#include "cli/break_even.h"

#include "cli/format.h"
#include "cli/gpu_choice.h"
#include "client/cpu/workers.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <charconv>

namespace perch::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Cause {
  const char* name;
  const char* text;
};

constexpr Cause causes[] = {{"too small", "the CPU is done before a call on the GPU is set up"},
                            {"transfers", "most of its time would go on transfers"},
                            {"launches", "most of its time would go on launches"},
                            {"kernels", "its kernels would be too slow, or have too few threads"}};

const Cause& cause_of(const BreakEven& found) {
  return causes[static_cast<std::size_t>(found.main_cost)];
}

std::optional<BreakEven> find_for(const RegionInfo& region, const Outlook& outlook) {
  const std::uint32_t limit = region.cpu.threads;
  return find_break_even(region, outlook.known.rates,
                         limit > 0 ? std::min(limit, outlook.threads) : outlook.threads);
}

/// "n = m = 120"
std::string sizes_text(const RegionInfo& region, std::uint64_t size) {
  std::string text;
  for (const std::string& name : region.sizes)
    text += one_line(name) + " = ";
  return text + std::to_string(size);
}

std::string verdict_text(const RegionInfo& region, const BreakEven& found) {
  if (region.sizes.empty())
    return found.size ? "the GPU wins at this fixed size"
                      : std::string("the GPU does not win at this fixed size: ") + cause_of(found).text;
  if (found.size)
    return "the GPU starts to win at about " + sizes_text(region, *found.size);
  return "the GPU never wins, up to " + sizes_text(region, found.largest) + ": " + cause_of(found).text;
}

std::string rates_text(const Outlook& outlook) {
  const KnownRates& known = outlook.known;
  return "note: this is against " + count_of(outlook.threads, "CPU thread") + ", by " +
         (known.cpu_measured ? "measured" : "estimated") + " rates for the CPU and " +
         (known.gpu_name.empty() ? "estimated rates for the GPU"
                                 : "measured rates for " + one_line(known.gpu_name)) +
         "\n";
}

} // namespace

Outlook find_outlook(const std::string& gpu_arch) {
  const GpuChoice choice = choose_gpu({}, gpu_arch);
  const std::string threads = variable("PERCH_THREADS");
  std::uint32_t limit = 0;
  std::from_chars(threads.data(), threads.data() + threads.size(), limit);
  return {load_rates(own_files_directory(default_cache_directory()),
                     gpu::path_to_device(choice.drivers, choice.api)),
          cpu::threads_allowed(cpu::own_habits(), {limit})};
}

std::string break_even_text(const Artifact& artifact, const Outlook& outlook) {
  std::string text;
  for (const RegionInfo& region : artifact.regions)
    if (const std::optional<BreakEven> found = find_for(region, outlook); found && !region.is_variant())
      text += "region in " + region_title(region) + ": " + verdict_text(region, *found) + "\n";
  return text.empty() ? text : text + rates_text(outlook);
}

Json break_even_json(const RegionInfo& region, const Outlook& outlook) {
  const std::optional<BreakEven> found = find_for(region, outlook);
  if (!found)
    return nullptr;
  return {{"gpu_wins", found->size.has_value()},
          {"parameters", region.sizes},
          {"size", found->size && !region.sizes.empty() ? Json(*found->size) : Json()},
          {"reason", found->size ? "" : cause_of(*found).name},
          {"message", verdict_text(region, *found)},
          {"gpu_ms", found->gpu_seconds * 1000},
          {"cpu_ms", found->cpu_seconds * 1000}};
}

Json rates_json(const Outlook& outlook) {
  const auto& [cpu, gpu] = outlook.known.rates;
  return {{"cpu",
           {{"measured", outlook.known.cpu_measured},
            {"threads", outlook.threads},
            {"operations_per_second", cpu.operations_per_second},
            {"bytes_per_second", cpu.bytes_per_second}}},
          {"gpu",
           {{"measured", !outlook.known.gpu_name.empty()},
            {"name", outlook.known.gpu_name},
            {"nanoseconds_per_call", gpu.nanoseconds_per_call},
            {"nanoseconds_per_launch", gpu.nanoseconds_per_launch},
            {"bytes_to_device_per_second", gpu.bytes_to_device_per_second},
            {"bytes_to_host_per_second", gpu.bytes_to_host_per_second},
            {"device_bytes_per_second", gpu.device_bytes_per_second},
            {"operations_per_second", gpu.operations_per_second},
            {"thread_operations_per_second", gpu.thread_operations_per_second}}}};
}

} // namespace perch::cli
