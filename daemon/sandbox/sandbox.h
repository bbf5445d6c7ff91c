// The sandbox that a worker puts itself in. It needs no privilege and no namespace, so it works alike for a
// user, under systemd and in a container. The programs that the worker starts inherit it.
#pragma once

#include "daemon/sandbox/policy.h"

namespace perch {

struct SandboxTools {
  std::string libdevice; // Each may be empty.
  std::string ptxas;
  std::string linker;
};

/// For a process with one thread. $TMPDIR, which must be a folder of its own, is all that it can write
/// afterwards. Only SandboxMode::required fails.
Result<> enter_sandbox(const SandboxSettings& settings, const SandboxTools& tools);

} // namespace perch
