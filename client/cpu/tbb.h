// libperch-threads.so, which alone links oneTBB. libperch loads it when a call first needs threads.
#pragma once

#include <cstdint>

namespace perch::cpu {

/// The first two may throw, when there is no thread or no memory to be had.
struct ThreadLibrary {
  /// Comes first, and once. Tells how many workers there are, which count from 1. They inherit the calling
  /// thread's signal mask.
  std::uint32_t (*start)(std::uint32_t most_workers);
  /// Has that worker call `task(context, worker)`, and does not wait.
  void (*enqueue)(std::uint32_t worker, void (*task)(void*, std::uint32_t), void* context);
  /// Comes last. The workers end once every thread that has called the others has.
  void (*stop)();
};

inline constexpr const char* thread_library_file = "libperch-threads.so";
inline constexpr const char* thread_library_symbol = "perch_threads";

} // namespace perch::cpu
