// A GPU target for OpenCL: "opencl", or "opencl-ITEMS-KIB" for devices with other limits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perch {

/// What a kernel may count on. Every current AMD, Intel and NVIDIA GPU has the defaults.
struct OpenclTarget {
  std::uint32_t group_items = 256; // Work-items in one work-group.
  std::uint32_t local_kib = 32;    // Local memory for one work-group.
  bool operator==(const OpenclTarget&) const = default;
};

/// No value for any other GPU target, and for limits that are zero or malformed.
std::optional<OpenclTarget> opencl_target(std::string_view gpu_arch);

std::string name_of(const OpenclTarget& target);

} // namespace perch
