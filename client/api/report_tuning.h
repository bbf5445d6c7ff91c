#pragma once

#include "client/api/json.h"
#include "client/fetch/instance.h"

namespace perch {

/// Each default region, followed by those of its variants that have taken a call.
std::vector<const abi::Region*> regions_to_report(const Instance& instance);

/// For one of those.
void describe_tuning(JsonWriter& json, const Instance& instance, const abi::Region& region);

} // namespace perch
