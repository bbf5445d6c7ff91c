// What compiled code calls. Errors are exceptions, which pass through that code.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace matrix {

/// Elements in a matrix, and the ends of a loop, are below 2 to this power.
inline constexpr unsigned size_bits = 31;

/// A variable between two entries at the prompt.
struct Slot {
  double* data = nullptr; // Column by column. Null for a number, and for a matrix that was never assigned.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  double number = 0;
};

using Workspace = std::map<std::string, Slot>;

struct RuntimeFunction {
  const char* name;
  void* address;
};

std::span<const RuntimeFunction> runtime_functions();

/// Call it after each run. It frees every matrix but the workspace's, such as those that an error left.
void keep_only(const Workspace& workspace);

} // namespace matrix
