// A double fork would copy the host's page tables, run its fork handlers and send it SIGCHLD. Instead a
// go-between shares the host's memory while this thread sleeps, spawns the program and exits, which hands the
// program to init. The go-between has no exit signal, so only a wait with __WCLONE can see it.
#include "support/descriptor.h"
#include "support/keeper.h"
#include "support/process.h"
#include "support/spawn.h"

#include <sched.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>

namespace perch {
namespace {

int go_between(void* spawn) {
  pid_t child = 0;
  return static_cast<const Spawn*>(spawn)->start(child);
}

/// Zero, or an errno value.
int start_as_orphan(Spawn& spawn) {
  std::vector<std::max_align_t> stack(65536 / sizeof(std::max_align_t));
  const pid_t middle = clone(go_between, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &spawn);
  if (middle < 0)
    return errno;
  if (int status = 0; waitpid(middle, &status, __WCLONE) == middle)
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  return 0;
}

} // namespace

Result<> start_detached(const Command& command, int channel, int errors) {
  Spawn spawn(command, {channel, channel, errors}, Grouping::own_session);

  // The host's signal handlers must not run in the go-between.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<const sigset_t, decltype(restore)> restorer(&before, restore);
  const int error = inherits_orphans() ? start_under_keeper(spawn) : start_as_orphan(spawn);
  if (error == 0)
    return {};
  errno = error;
  return system_failure("cannot start " + command.arguments.front());
}

} // namespace perch
