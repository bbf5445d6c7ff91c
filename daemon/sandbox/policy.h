// What perchd and its workers agree on about the sandbox. docs/trust.md says what it keeps a worker from.
#pragma once

#include "support/result.h"

#include <string>
#include <string_view>
#include <vector>

namespace perch {

enum class SandboxMode {
  automatic,   // `required` for a daemon that serves other users, and otherwise `best_effort`.
  required,    // Without all of the sandbox, nothing is compiled.
  best_effort, // As much of it as the kernel allows.
  off,
};

struct SandboxSettings {
  SandboxMode mode = SandboxMode::automatic;
  std::vector<std::string> readable; // Files and folders that the tools need, beyond those that are found.
  std::vector<std::string> hidden;   // Not readable even where they lie in a folder that is.
};

/// A worker's exit status when it could not enter a sandbox that was required. It has read no request then.
inline constexpr int no_sandbox_status = 77;

/// "auto", "required", "best-effort" or "off". A failure continues "It must be ".
Result<SandboxMode> parse_sandbox_mode(std::string_view name);
const char* name_of(SandboxMode mode);

/// From PERCH_SANDBOX and PERCH_SANDBOX_READ, for a worker that is started without perchd.
Result<SandboxSettings> sandbox_from_environment();

/// The version of Landlock's interface, or 0 if this process cannot use it.
int landlock_version();

/// What a worker that this process starts is not kept from, and why. Empty if the sandbox is whole.
std::string sandbox_gap(SandboxMode mode);

} // namespace perch
