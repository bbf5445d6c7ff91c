#include "cli/break_even.h"
#include "cli/commands.h"
#include "cli/format.h"
#include "cli/kernels.h"

#include <nlohmann/json.hpp>

namespace perch::cli {
namespace {

using Json = nlohmann::ordered_json;

Json place_json(const std::string& function, const SourceLocation& location) {
  Json json{{"function", function}, {"file", nullptr}, {"line", nullptr}};
  if (location.line) {
    json["file"] = location.file;
    json["line"] = location.line;
  }
  return json;
}

Json loop_json(const Remark& remark) {
  Json json = place_json(remark.function, remark.location);
  json["loop"] = remark.loop;
  json["depth"] = remark.depth;
  json["offloaded"] = remark.offloaded;
  json["reason"] = remark.reason;
  json["message"] = remark.message;
  json["hint"] = remark.hint;
  json["notes"] = remark.notes;
  json["cpu"] = {{"taken", remark.on_cpu}, {"reason", remark.cpu_reason}, {"message", remark.cpu_message}};
  return json;
}

Json region_json(const RegionInfo& region, const Outlook& outlook) {
  Json json = place_json(region.function, region.location);
  json["nest"] = region.nest;
  json["exact"] = region.exact;
  json["kernels"] = Json::array();
  for (const KernelInfo& kernel : region.kernels)
    json["kernels"].push_back(
        {{"name", kernel.name}, {"dimensions", kernel.dimensions}, {"block", kernel.block}});
  json["cpu"] =
      region.cpu.present ? Json{{"threaded", region.cpu.threaded}, {"exact", region.cpu.exact}} : Json();
  json["break_even"] = break_even_json(region, outlook);
  return json;
}

std::string explanation_json(const Fetched& fetched, const DeviceModule& kernels, const Outlook& outlook) {
  Json json{{"key", fetched.key},
            {"artifact", fetched.cached ? "cached" : "compiled"},
            {"gpu_arch", fetched.artifact.gpu_arch},
            {"loops", Json::array()},
            {"regions", Json::array()},
            {"rates", rates_json(outlook)}};
  for (const Remark& remark : fetched.artifact.remarks)
    json["loops"].push_back(loop_json(remark));
  for (const RegionInfo& region : fetched.artifact.regions)
    if (!region.is_variant())
      json["regions"].push_back(region_json(region, outlook));
  if (!kernels.kernels.empty())
    add_kernels_json(kernels, json);
  // A symbol or a path need not be UTF-8, but JSON must.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace

Result<> explain(const ModuleRequest& request, bool as_json) {
  const Result<Fetched> fetched = fetch(request);
  if (!fetched)
    return failure(fetched.error());
  const Outlook outlook = find_outlook(request.options.gpu_arch);
  const Artifact& artifact = fetched->artifact;
  const Result<DeviceModule> kernels = decode_device_module(artifact.device_module);
  if (!kernels)
    return failure(kernels.error());
  if (as_json)
    print(explanation_json(*fetched, *kernels, outlook));
  else if (!kernels->kernels.empty())
    print(kernels_text(*kernels, artifact.gpu_arch));
  else
    print(remarks_text(artifact) + break_even_text(artifact, outlook));
  return {};
}

} // namespace perch::cli
