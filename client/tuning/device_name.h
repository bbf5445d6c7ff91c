#pragma once

#include "client/runtime/region.h"
#include "proto/tuning.h"

namespace perch {

/// Tuning::device: "NVIDIA H100 PCIe", or "x86-64-v4, Intel(R) Xeon(R) Gold 6338 CPU @ 2.00GHz, 8 threads". A
/// GPU has no name until it has been started.
std::string device_name(const abi::Region& region, TunedRoute route);

/// The most threads that this process's calls can have, whatever they are doing now.
std::uint32_t tuning_threads(const Policy& policy);

} // namespace perch
