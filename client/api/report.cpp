#include "client/api/report.h"

#include <nlohmann/json.hpp>

namespace perch {
namespace {

using Json = nlohmann::ordered_json;

/// A report on several modules is in the state that comes last here.
enum class State { cached, compiled, pending, unavailable };
constexpr std::array state_names{"cached", "compiled", "pending", "unavailable"};

State state_of(const Resolution* resolution) {
  if (!resolution)
    return State::pending;
  if (!resolution->instance)
    return State::unavailable;
  return resolution->compiled ? State::compiled : State::cached;
}

double milliseconds(std::chrono::microseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

Json describe_module(const Module& module, const Resolution* resolution) {
  Json json = {{"artifact", state_names[static_cast<std::size_t>(state_of(resolution))]}};
  if (!module.name.empty())
    json["module"] = module.name;
  if (!resolution)
    return json;
  if (resolution->instance) {
    json["source"] = resolution->source;
  } else {
    json["reason"] = module.settings->disabled              ? "disabled"
                     : resolution->status == PERCH_REJECTED ? "rejected"
                                                            : "failed";
    json["error"] = resolution->error;
  }
  json["fetch_ms"] = milliseconds(resolution->fetch_time);
  json["compile_ms"] = milliseconds(resolution->compile_time);
  json["load_ms"] = milliseconds(resolution->load_time);
  return json;
}

Json describe_kernels(const RegionInfo& info, const Tally& tally) {
  Json kernels = Json::array();
  for (std::size_t i = 0; i < info.kernels.size(); ++i) {
    const KernelTally& kernel = tally.kernels[i];
    Json& json = kernels.emplace_back(Json{{"name", info.kernels[i].name}, {"launches", kernel.launches}});
    if (kernel.launches > 0) {
      json["grid"] = kernel.last.grid;
      json["block"] = kernel.last.block;
    }
  }
  return kernels;
}

Json describe_region(const Module& module, const abi::Region& region) {
  auto lock = lock_state();
  const History history = region.history;
  lock.unlock();
  const Tally& tally = history.tally;

  Json fallbacks = Json::object();
  std::uint64_t original = 0;
  for (std::size_t i = 0; i < fallback_names.size(); ++i) {
    if (const std::uint64_t count = region.fallbacks[i]) {
      fallbacks[fallback_names[i]] = count;
      original += count;
    }
  }
  std::uint64_t launches = 0;
  for (const KernelTally& kernel : tally.kernels)
    launches += kernel.launches;

  Json json = {{"function", region.info.function},
               {"module", module.name},
               {"file", region.info.location.file},
               {"line", region.info.location.line},
               {"runs", {{"cuda", tally.runs}, {"opencl", 0}, {"cpu", 0}, {"original", original}}},
               {"launches", launches},
               {"parallel_launches", tally.parallel_launches},
               {"max_threads", tally.max_threads},
               {"bytes_to_device", tally.bytes_to_device},
               {"bytes_to_host", tally.bytes_to_host},
               {"fallbacks", std::move(fallbacks)},
               {"kernels", describe_kernels(region.info, tally)}};

  const cuda::Program& program = region.program;
  if (program.load.state == cuda::Preparation::ready)
    json["image"] = program.from_cubin ? "cubin" : "ptx";
  // A failure in the background may have had no call to report it to.
  const Setback* const setback = cuda::known_setback(program);
  if (const std::string& error = setback ? setback->detail : history.last_error; !error.empty())
    json["error"] = error;
  if (region.policy.verify) {
    json["verified"] = history.verified;
    json["mismatches"] = history.mismatches;
  }
  if (const std::optional<Difference>& difference = history.first_difference)
    json["first_difference"] = {{"array", difference->array},
                                {"subscripts", difference->subscripts},
                                {"device", difference->device},
                                {"original", difference->original}};
  return json;
}

} // namespace

std::string report_on(std::span<const std::shared_ptr<Module>> modules) {
  Json report = {{"artifact", "unavailable"}, {"reason", "failed"}, {"error", "no module was submitted"}};
  Json summaries = Json::array();
  Json regions = Json::array();
  std::optional<State> worst;
  for (const std::shared_ptr<Module>& module : modules) {
    const Resolution* const resolution = resolution_of(*module);
    summaries.push_back(describe_module(*module, resolution));
    if (worst < state_of(resolution)) {
      worst = state_of(resolution);
      report = summaries.back();
    }
    if (resolution && resolution->instance)
      for (const abi::Region& region : resolution->instance->regions)
        regions.push_back(describe_region(*module, region));
  }
  if (modules.size() > 1)
    report["modules"] = std::move(summaries);
  report["regions"] = std::move(regions);
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace perch
