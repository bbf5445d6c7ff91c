// The reproducers that perchd keeps. They hold callers' modules, so only its own user can read them.
#pragma once

#include "proto/reproducer.h"

namespace perch {

inline constexpr std::size_t most_reproducers = 16;
inline constexpr std::uint64_t most_reproducer_bytes = 512 << 20; // Of all together.

/// Makes room by removing the oldest, and returns the command that replays it. Any thread may call this.
Result<std::string> keep_reproducer(const std::string& folder, const Reproducer& reproducer);

} // namespace perch
