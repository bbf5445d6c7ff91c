#include "support/spawn.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace perch {
namespace {

std::vector<char*> pointers(const std::vector<std::string>& strings) {
  std::vector<char*> result;
  result.reserve(strings.size() + 1);
  for (const std::string& text : strings)
    result.push_back(const_cast<char*>(text.c_str()));
  result.push_back(nullptr);
  return result;
}

} // namespace

Spawn::Spawn(const Command& command, std::array<int, 3> streams, Grouping grouping)
    : arguments_(pointers(command.arguments)) {
  if (command.environment)
    environment_ = pointers(*command.environment);
  const auto check = [this](int error) { error_ = error_ ? error_ : error; };

  posix_spawn_file_actions_init(&actions_);
  for (int target = 0; target < 3; ++target)
    check(streams[target] < 0 ? posix_spawn_file_actions_addopen(&actions_, target, "/dev/null", O_RDWR, 0)
                              : posix_spawn_file_actions_adddup2(&actions_, streams[target], target));
  check(posix_spawn_file_actions_addclosefrom_np(&actions_, 3));
  if (!command.directory.empty())
    check(posix_spawn_file_actions_addchdir_np(&actions_, command.directory.c_str()));
  else if (grouping == Grouping::own_session)
    check(posix_spawn_file_actions_addchdir_np(&actions_, "/"));

  posix_spawnattr_init(&attributes_);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes_, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes_, &signals);
  posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             (grouping == Grouping::own_group ? POSIX_SPAWN_SETPGROUP : 0) |
                                             (grouping == Grouping::own_session ? POSIX_SPAWN_SETSID : 0));
}

Spawn::~Spawn() {
  posix_spawnattr_destroy(&attributes_);
  posix_spawn_file_actions_destroy(&actions_);
}

int Spawn::start(pid_t& child) const {
  if (error_)
    return error_;
  return posix_spawn(&child, arguments_[0], &actions_, &attributes_, arguments_.data(),
                     environment_.empty() ? environ : environment_.data());
}

} // namespace perch
