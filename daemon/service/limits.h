#pragma once

#include "proto/request.h"

#include <chrono>
#include <cstddef>

namespace perch {

inline constexpr std::size_t largest_module = 256 << 20;

/// Compiles that are running or waiting for a worker.
inline constexpr std::size_t longest_queue = 1024;

/// The queue holds a compile from its request until its reply, so those that are running count too.
struct QueueLimits {
  std::uint64_t module_bytes = largest_module; // At most that.
  std::uint64_t length = longest_queue;
  std::uint64_t bytes = 1 << 30;
  std::uint64_t client_share = 512;                  // Compiles.
  std::chrono::milliseconds failure_memory{600'000}; // Zero means that no failure is remembered.
};

/// The courier asks this too: gRPC would refuse a much larger message without naming the limit.
inline Result<> check_module_size(const CompileRequest& request) {
  if (request.module.size() <= largest_module)
    return {};
  return failure("the module is larger than the limit of " + std::to_string(largest_module >> 20) + " MiB");
}

} // namespace perch
