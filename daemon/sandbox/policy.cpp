#include "daemon/sandbox/policy.h"

#include "support/environment.h"
#include "support/text.h"

#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace perch {
namespace {

constexpr const char* mode_names[] = {"auto", "required", "best-effort", "off"};

/// A kernel that takes filters gets as far as finding that this one is missing.
bool can_filter_calls() {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr, 0, 0) != 0 && errno == EFAULT;
}

} // namespace

Result<SandboxMode> parse_sandbox_mode(std::string_view name) {
  const auto* found = std::ranges::find(mode_names, name);
  if (found == std::end(mode_names))
    return failure("auto, required, best-effort or off, not '" + one_line(name) + "'");
  return static_cast<SandboxMode>(found - mode_names);
}

const char* name_of(SandboxMode mode) {
  return mode_names[static_cast<int>(mode)];
}

Result<SandboxSettings> sandbox_from_environment() {
  const Result<SandboxMode> mode = parse_sandbox_mode(variable("PERCH_SANDBOX", "auto"));
  if (!mode)
    return failure("PERCH_SANDBOX must be " + mode.error());
  SandboxSettings settings{*mode};
  std::string paths = variable("PERCH_SANDBOX_READ");
  std::ranges::replace(paths, ',', '\n');
  for (const std::string_view path : split_lines(paths))
    settings.readable.emplace_back(path);
  return settings;
}

int landlock_version() {
  return std::max<long>(0, syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION));
}

std::string sandbox_gap(SandboxMode mode) {
  if (mode == SandboxMode::off)
    return "the sandbox is turned off, so a worker has all of perchd's rights";
  const bool landlock = landlock_version() > 0;
  if (!can_filter_calls())
    return landlock ? "seccomp is not available, so a worker can reach the network"
                    : "neither Landlock nor seccomp is available, so a worker has all of perchd's rights";
  return landlock ? "" : "Landlock is not available, so a worker can read and write perchd's files";
}

} // namespace perch
