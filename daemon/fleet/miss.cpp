#include "daemon/fleet/miss.h"

#include "proto/artifact.h"
#include "proto/reasons.h"

#include <algorithm>

namespace perch {

std::vector<Tuning> tunings_for(const Miss& miss, std::string_view artifact) {
  const CompileOptions& options = miss.request.options;
  if (miss.tunings.empty() || options.embed || !options.tunings.empty())
    return {};
  const std::vector<RegionInfo> regions = decode_artifact(artifact).value_or(Artifact()).regions;
  std::vector<Tuning> relevant;
  for (const Tuning& tuning : miss.tunings)
    if (std::ranges::find(regions, tuning.nest, &RegionInfo::nest) != regions.end())
      relevant.push_back(tuning);
  return relevant;
}

CompileReply stopped_reply() {
  return {.error = "perchd was stopped before the compile ended", .reason = std::string(reasons::stopped)};
}

} // namespace perch
