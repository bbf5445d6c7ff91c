#pragma once

#include <string>

namespace perch {

/// The highest of x86-64, x86-64-v2, -v3 and -v4 that this CPU and its operating system support.
std::string host_cpu_level();

/// Whether code built for `level` runs here. False for a name that is not a level.
bool host_supports(const std::string& level);

/// What the CPU calls itself.
std::string host_cpu_model();

/// The data caches of one core, each rounded down to a power of two: "l1=32k,l2=1024k".
std::string host_cache_class();

} // namespace perch
