#pragma once

#include "proto/request.h"

#include <chrono>
#include <cstddef>

namespace perch {

inline constexpr std::size_t largest_module = 256 << 20;

/// Calls that wait for a compile. Past this, only the first for each key is taken.
inline constexpr std::size_t most_waiting_calls = 16384;

/// Compiles that are asking other machines for their result, and so have a thread but no worker. Those that
/// nobody awaits may start only while half of these are free.
inline constexpr std::size_t most_errands = 128;

/// The queue holds a compile from its request until its reply, so those that are running count too.
struct QueueLimits {
  std::uint64_t module_bytes = largest_module; // At most that, which zero stands for too.
  std::uint64_t length = 1024;
  std::uint64_t bytes = 1 << 30;                     // Zero means no limit.
  std::uint64_t client_share = 512;                  // Compiles.
  std::chrono::milliseconds failure_memory{600'000}; // Zero means that no failure is remembered.
};

/// The courier asks this too: gRPC would refuse a much larger message without naming the limit.
inline Result<> check_module_size(const CompileRequest& request, std::uint64_t limit = largest_module) {
  limit = limit ? limit : largest_module;
  if (request.module.size() <= limit)
    return {};
  return failure("the module is larger than the limit of " + std::to_string(limit >> 20) +
                 " MiB (module-size)");
}

} // namespace perch
