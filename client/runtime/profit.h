// Whether a call would finish sooner on a GPU. It needs no driver and allocates nothing.
#pragma once

#include "client/runtime/fallback.h"
#include "proto/abi.h"
#include "proto/artifact.h"

#include <optional>
#include <span>

namespace perch {

struct Traffic {
  double allocations = 0;
  double bytes_to_device = 0;
  double bytes_to_host = 0;
};

Traffic estimate_traffic(const RegionInfo& region, const abi::Array* arrays);

/// Says why the CPU is the better choice, if it is.
std::optional<Fallback> check_profit(std::span<const abi::Work> kernels, const Traffic& traffic);

} // namespace perch
