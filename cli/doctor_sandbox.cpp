#include "cli/finding.h"
#include "daemon/sandbox/policy.h"
#include "proto/control.h"

namespace perch::cli {

Finding check_sandbox(const DaemonStatus* running) {
  if (running && running->sandbox.empty())
    return {"sandbox", Health::missing, "the running perchd is of a release that has none", "run perch stop"};
  const Result<SandboxSettings> chosen = sandbox_from_environment();
  if (!running && !chosen)
    return {"sandbox", Health::broken, chosen.error(), "correct it, or unset it"};
  const std::string mode = running ? running->sandbox : name_of(chosen->mode);
  const std::string gap = running ? running->sandbox_gap : sandbox_gap(chosen->mode);
  if (gap.empty())
    return {"sandbox", Health::ok,
            "Landlock and seccomp keep workers from the network and from perchd's files"};
  return {
      "sandbox", mode == name_of(SandboxMode::required) ? Health::broken : Health::missing, gap,
      mode == name_of(SandboxMode::off)
          ? "unset PERCH_SANDBOX, or `sandbox` in perchd's file, and run perch stop"
          : "use Linux 5.13 or later with Landlock turned on, and let a container or a unit make its calls"};
}

} // namespace perch::cli
