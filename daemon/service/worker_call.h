// How a worker is started and what its end means, alike for perchd, `perch replay` and `perch doctor`.
#pragma once

#include "daemon/service/worker.h"

namespace perch {

inline constexpr std::uint64_t largest_reply = 1 << 29;

/// `scratch` is a folder for this worker alone.
Command worker_command(const Tools& tools, const SandboxSettings& sandbox, const std::string& scratch);

/// The request and its tunings, as frames. An offer of parts may follow.
std::string worker_input(const CompileRequest& request, const std::vector<Tuning>& tunings);

/// A checked artifact, or one line of error and its reason. Nothing else that the worker said is believed.
CompileReply reply_of(const Finished& finished, const Limits& limits);

} // namespace perch
