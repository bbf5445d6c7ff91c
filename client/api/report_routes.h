#pragma once

#include "client/api/json.h"
#include "client/runtime/region.h"

namespace perch {

/// The members of a region's report that say which routes its calls took, why, and how long they took there.
void describe_routes(JsonWriter& json, const abi::Region& region, std::uint64_t gpu_runs);

} // namespace perch
