#include "daemon/sandbox/sandbox.h"

#include "daemon/sandbox/landlock.h"
#include "daemon/sandbox/needs.h"
#include "daemon/sandbox/seccomp.h"
#include "support/environment.h"
#include "support/files.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace perch {
namespace {

bool is_needed(std::string_view entry) {
  const std::string_view name = entry.substr(0, entry.find('='));
  return name == "PATH" || name == "LD_LIBRARY_PATH" || name == "TMPDIR" || name.ends_with("SAN_OPTIONS");
}

/// Unsetting a variable would leave its text on the stack.
void erase_environment() {
  char** kept = environ;
  for (char** entry = environ; *entry; ++entry)
    if (is_needed(*entry))
      *kept++ = *entry;
    else
      explicit_bzero(*entry, std::strlen(*entry));
  *kept = nullptr;
}

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  setrlimit(resource, &limit);
}

} // namespace

Result<> enter_sandbox(const SandboxSettings& settings, const SandboxTools& tools) {
  if (settings.mode == SandboxMode::off)
    return {};
  std::vector<std::string> readable = files_needed_by(tools);
  readable.insert(readable.end(), settings.readable.begin(), settings.readable.end());
  std::vector<std::string> hidden = settings.hidden;
  hidden.push_back(variable("HOME"));
  erase_environment();

  lower_limit(RLIMIT_CORE, 0); // A reproducer takes the core's place.
  lower_limit(RLIMIT_FSIZE, largest_file);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const Result<> files = confine_files(readable, hidden, variable("TMPDIR"));
  const Result<> calls = confine_calls(files && landlock_confines_signals());
  if (settings.mode != SandboxMode::required)
    return {};
  return files ? calls : files;
}

} // namespace perch
