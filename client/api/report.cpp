#include "client/api/report.h"

#include "client/api/json.h"
#include "client/api/report_kernels.h"
#include "client/api/report_routes.h"
#include "client/api/report_tuning.h"

namespace perch {
namespace {

/// A report on several modules is in the state that comes last here.
enum class State { cached, compiled, pending, unavailable };
constexpr std::array state_names{"cached", "compiled", "pending", "unavailable"};

/// A module as it was at one moment, so that the report agrees with itself.
struct Snapshot {
  const Module& module;
  const Resolution* resolution;

  State state() const {
    if (!resolution)
      return State::pending;
    if (resolution->status != PERCH_OK)
      return State::unavailable;
    return resolution->compiled ? State::compiled : State::cached;
  }
};

void describe_module(JsonWriter& json, const Snapshot& snapshot) {
  const auto& [module, resolution] = snapshot;
  json.text("artifact", state_names[static_cast<std::size_t>(snapshot.state())]);
  if (!module.name.empty())
    json.text("module", module.name);
  if (!resolution)
    return;
  if (resolution->status == PERCH_OK) {
    json.text("source", resolution->source);
    if (!resolution->key.empty())
      json.text("key", resolution->key);
  } else {
    const char* const reason = resolution->status == PERCH_REJECTED ? "rejected" : "failed";
    json.text("reason", module.settings->disabled ? "disabled" : reason);
    json.text("error", resolution->error);
  }
  json.milliseconds("fetch_ms", resolution->fetch_time);
  json.milliseconds("compile_ms", resolution->compile_time);
  json.milliseconds("load_ms", resolution->load_time);
}

void describe_launches(JsonWriter& json, const RegionInfo& info, const Tally& tally) {
  std::uint64_t launches = 0;
  for (const KernelTally& kernel : tally.kernels)
    launches += kernel.launches;
  json.number("launches", launches);
  json.number("parallel_launches", tally.parallel_launches);
  json.number("max_threads", tally.max_threads);
  json.number("bytes_to_device", tally.bytes_to_device);
  json.number("bytes_to_host", tally.bytes_to_host);
  json.number("allocations", tally.allocations);
  json.number("graph_launches", tally.graph_launches);
  json.number("replayed_launches", tally.replayed_launches);
  if (tally.best_kernel_seconds)
    json.milliseconds("best_kernel_ms", std::chrono::round<std::chrono::microseconds>(
                                            std::chrono::duration<double>(*tally.best_kernel_seconds)));
  json.array("kernels", [&] {
    for (std::size_t i = 0; i < info.kernels.size(); ++i)
      json.object({}, [&] {
        const KernelTally& kernel = tally.kernels[i];
        json.text("name", info.kernels[i].name);
        json.number("launches", kernel.launches);
        if (kernel.launches > 0) {
          json.numbers("grid", kernel.last.grid);
          json.numbers("block", kernel.last.block);
        }
      });
  });
}

void describe_verification(JsonWriter& json, const History& history) {
  json.number("verified", history.verified);
  json.number("mismatches", history.mismatches);
  if (const std::optional<Difference>& difference = history.first_difference)
    json.object("first_difference", [&] {
      json.text("array", difference->array);
      json.numbers("subscripts", difference->subscripts);
      json.text("device", difference->device);
      json.text("original", difference->original);
    });
}

void describe_region(JsonWriter& json, const Module& module, const abi::Region& region) {
  auto lock = lock_state();
  const History history = region.history;
  lock.unlock();

  json.text("function", region.info.function);
  json.text("module", module.name);
  json.text("file", region.info.location.file);
  json.number("line", region.info.location.line);
  describe_tuning(json, *module.resolution.instance, region);
  describe_routes(json, region, history.tally.runs);
  describe_launches(json, region.info, history.tally);
  const gpu::Program& program = region.program;
  if (program.load.state == gpu::Preparation::ready)
    json.text("image", program.image->form);
  if (program.device.api == gpu::Api::opencl && gpu::has_started(program.device))
    json.text("device", program.device.name);
  // A failure in the background may have had no call to report it to.
  const Setback* const setback = gpu::known_setback(program);
  if (const std::string& error = setback ? setback->detail : history.last_error; !error.empty())
    json.text("error", error);
  if (region.policy.verify)
    describe_verification(json, history);
}

/// Each one's JSON.
std::vector<std::string> describe_regions(const Snapshot& snapshot) {
  std::vector<std::string> regions = snapshot.module.past_regions;
  if (snapshot.resolution && snapshot.resolution->instance)
    for (const abi::Region* region : regions_to_report(*snapshot.resolution->instance))
      if (!region->info.kernels.empty() || !region->policy.names_gpu()) {
        JsonWriter json;
        json.object({}, [&] { describe_region(json, snapshot.module, *region); });
        regions.push_back(std::move(json).finish());
      }
  return regions;
}

void describe_summary(JsonWriter& json, const std::vector<Snapshot>& snapshots) {
  if (snapshots.empty()) {
    json.text("artifact", "unavailable");
    json.text("reason", "failed");
    json.text("error", "no module was submitted");
    return;
  }
  describe_module(json, *std::ranges::max_element(snapshots, {}, &Snapshot::state));
  if (snapshots.size() > 1)
    json.array("modules", [&] {
      for (const Snapshot& snapshot : snapshots)
        json.object({}, [&] { describe_module(json, snapshot); });
    });
}

} // namespace

std::shared_ptr<Module> stand_in_for(const Module& module) {
  auto stand_in = std::make_shared<Module>();
  stand_in->settings = module.settings;
  stand_in->name = module.name;
  stand_in->resolution = module.resolution;
  stand_in->resolution.instance.reset();
  stand_in->past_regions = describe_regions({module, &module.resolution});
  stand_in->past_kernels = describe_hand_written(module);
  stand_in->published = true;
  stand_in->released = true;
  return stand_in;
}

std::string report_on(std::span<const std::shared_ptr<Module>> modules) {
  std::vector<Snapshot> snapshots;
  for (const std::shared_ptr<Module>& module : modules)
    snapshots.push_back({*module, resolution_of(*module)});
  JsonWriter json;
  json.object({}, [&] {
    describe_summary(json, snapshots);
    json.array("regions", [&] {
      for (const Snapshot& snapshot : snapshots)
        for (const std::string& region : describe_regions(snapshot))
          json.document({}, region);
    });
    std::vector<std::string> kernels;
    for (const std::shared_ptr<Module>& module : modules)
      std::ranges::move(describe_hand_written(*module), std::back_inserter(kernels));
    if (!kernels.empty())
      json.array("kernels", [&] {
        for (const std::string& kernel : kernels)
          json.document({}, kernel);
      });
  });
  return std::move(json).finish();
}

} // namespace perch
