// What all of NVIDIA's GPUs have in common.
#pragma once

namespace perch::compiler {

inline constexpr unsigned warp_threads = 32;

/// Global memory moves in aligned pieces of this size.
inline constexpr unsigned sector_bytes = 32;

/// The bytes of a thread's widest load or store, and so the greatest alignment that is of any use.
inline constexpr unsigned widest_access = 16;

} // namespace perch::compiler
