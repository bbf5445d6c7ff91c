#pragma once

#include "proto/request.h"

#include <cstddef>

namespace perch {

inline constexpr std::size_t largest_module = 256 << 20;

/// Compiles that are running or waiting for a worker.
inline constexpr std::size_t longest_queue = 1024;

/// The courier asks this too: gRPC would refuse a much larger message without naming the limit.
inline Result<> check_module_size(const CompileRequest& request) {
  if (request.module.size() <= largest_module)
    return {};
  return failure("the module is larger than the limit of " + std::to_string(largest_module >> 20) + " MiB");
}

} // namespace perch
