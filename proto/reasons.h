// The kinds of request that get no artifact. Status and metrics count by these names, so they may not change.
#pragma once

#include <array>
#include <string_view>

namespace perch::reasons {

// CompileStatus::rejected
inline constexpr std::string_view bad_request = "bad request";
inline constexpr std::string_view too_large = "too large";

// CompileStatus::failed
inline constexpr std::string_view crash = "crash";
inline constexpr std::string_view time_limit = "time limit";
inline constexpr std::string_view memory_limit = "memory limit";
// These three say nothing about the module, so asking again may help.
inline constexpr std::string_view no_worker = "no worker"; // None could be started.
inline constexpr std::string_view killed = "killed";       // By another process, or by the kernel.
inline constexpr std::string_view fault = "fault";         // The worker reported one: the linker failed, say.

// CompileStatus::unavailable
inline constexpr std::string_view busy = "busy";
inline constexpr std::string_view stopped = "stopped";
inline constexpr std::string_view upstream = "upstream";

inline constexpr std::array all{bad_request, too_large, crash, time_limit, memory_limit, no_worker,
                                killed,      fault,     busy,  stopped,    upstream};

} // namespace perch::reasons
