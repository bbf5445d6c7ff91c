// A frame is a 64-bit little-endian length, then that many bytes.
#pragma once

#include "support/result.h"

#include <string>
#include <string_view>

namespace perch {

/// Both block. Writing to a socket never raises SIGPIPE.
Result<> write_frame(int descriptor, std::string_view payload);
Result<std::string> read_frame(int descriptor);

/// The same, for a frame in memory.
std::string to_frame(std::string_view payload);
Result<std::string_view> from_frame(std::string_view frame);

} // namespace perch
