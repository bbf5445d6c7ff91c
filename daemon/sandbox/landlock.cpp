#include "daemon/sandbox/landlock.h"

#include "daemon/sandbox/policy.h"
#include "support/descriptor.h"
#include "support/files.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>

namespace perch {
namespace {

// The kernel may be newer than the headers. An older one takes this layout too, if what it lacks is zero.
struct Handled {
  std::uint64_t files = 0;
  std::uint64_t network = 0; // Left to seccomp, which allows no socket at all.
  std::uint64_t scopes = 0;
};

constexpr std::uint64_t first_rights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
constexpr std::uint64_t right_to_truncate = 1 << 14;
constexpr std::uint64_t scope_of_signals = 1 << 1;
constexpr int version_with_truncation = 3;
constexpr int version_with_scopes = 6;

constexpr std::uint64_t rights_to_use = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr std::uint64_t rights_to_change =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | right_to_truncate;
constexpr std::uint64_t rights_to_arrange = LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                            LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                            LANDLOCK_ACCESS_FS_REMOVE_FILE;

struct Rules {
  Descriptor set;
  std::uint64_t handled = 0;
  std::vector<std::string> hidden; // Real paths.
};

bool allow(const Rules& rules, const std::string& path, std::uint64_t rights) {
  const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
  const landlock_path_beneath_attr rule{.allowed_access = rights & rules.handled, .parent_fd = file.get()};
  return file && syscall(SYS_landlock_add_rule, rules.set.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

/// A rule cannot make exceptions, so a folder that holds something hidden is allowed entry by entry.
void allow_reading(const Rules& rules, const std::string& real) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(real, ignored)) {
    if (std::ranges::count(rules.hidden, real) == 0)
      allow(rules, real, rights_to_use);
    return;
  }
  const std::string prefix = real == "/" ? real : real + "/";
  if (std::ranges::none_of(rules.hidden, [&](const std::string& path) { return path.starts_with(prefix); })) {
    allow(rules, real, rights_to_use | LANDLOCK_ACCESS_FS_READ_DIR);
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator(real, ignored))
    if (!entry.is_symlink(ignored) && std::ranges::count(rules.hidden, entry.path().string()) == 0)
      allow_reading(rules, entry.path());
}

} // namespace

bool landlock_confines_signals() {
  return landlock_version() >= version_with_scopes;
}

Result<> confine_files(std::span<const std::string> readable, std::span<const std::string> hidden,
                       const std::string& scratch) {
  const Handled handled{.files = first_rights |
                                 (landlock_version() >= version_with_truncation ? right_to_truncate : 0),
                        .scopes = landlock_confines_signals() ? scope_of_signals : 0};
  Rules rules{Descriptor(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)), handled.files};
  if (!rules.set)
    return system_failure("cannot use Landlock");
  for (const std::string& path : hidden)
    if (std::string real = real_path(path); !real.empty() && real != "/")
      rules.hidden.push_back(std::move(real));

  for (const std::string& path : readable)
    if (const std::string real = real_path(path); !real.empty())
      allow_reading(rules, real);
  allow(rules, "/dev/null", rights_to_change);
  if (!allow(rules, scratch, rights_to_change | rights_to_arrange))
    return system_failure("cannot let the worker write in '" + scratch + "'");
  if (syscall(SYS_landlock_restrict_self, rules.set.get(), 0) != 0)
    return system_failure("cannot use Landlock");
  return {};
}

} // namespace perch
