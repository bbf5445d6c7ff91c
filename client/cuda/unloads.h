#pragma once

#include <atomic>
#include <cstdint>

namespace perch::cuda {

/// How many modules have been given back. The driver may give a later one the same handles, so no graph from
/// before this last changed is launched again.
inline constinit std::atomic<std::uint64_t> unloads = 0;

} // namespace perch::cuda
