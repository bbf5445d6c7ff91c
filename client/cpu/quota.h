#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace perch::cpu {

/// How many processors' worth of time this process's control groups allow it, rounded up, if any sets a
/// limit. `process` stands for /proc/self.
std::optional<std::uint32_t> processor_quota(const std::string& process = "/proc/self");

} // namespace perch::cpu
