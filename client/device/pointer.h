// What the driver knows about memory of the host's.
#pragma once

#include <cstdint>

namespace perch::gpu {

enum class Owner {
  host,    // Ordinary or pinned memory.
  device,  // From cuMemAlloc and its like. The CPU cannot touch it.
  managed, // Both can.
};

struct PointerFacts {
  Owner owner = Owner::host;
  int device_ordinal = 0;  // For device memory.
  std::uint64_t begin = 0; // The allocation, unless it is the host's.
  std::uint64_t end = 0;
};

} // namespace perch::gpu
