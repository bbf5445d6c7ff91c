// The GPU that the simulator claims to be.
#pragma once

#include <array>
#include <cstdint>

namespace perch::sim::limits {

constexpr int driver_version = 13000;
constexpr unsigned ptx_version = 90;
constexpr unsigned compute_capability = 80;
constexpr unsigned multiprocessors = 4;
constexpr uint64_t default_memory = uint64_t{1} << 30;

constexpr std::array<uint32_t, 3> grid{0x7fffffff, 65535, 65535};
constexpr std::array<uint32_t, 3> block{1024, 1024, 64};
constexpr unsigned block_threads = 1024;
constexpr unsigned shared_bytes = 48 * 1024;
constexpr unsigned shared_bytes_on_request = 163 * 1024;
constexpr unsigned constant_bytes = 64 * 1024;
constexpr unsigned parameter_bytes = 4352;
constexpr unsigned local_bytes = 512 * 1024;
constexpr unsigned call_depth = 1024;

} // namespace perch::sim::limits
