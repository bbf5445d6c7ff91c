#include "support/descriptor.h"
#include "support/files.h"
#include "support/idle.h"
#include "support/process.h"
#include "support/spawn.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace perch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int watch_interval_ms = 10;
constexpr std::size_t kept_errors = 65536;

/// Memory is watched and not capped with RLIMIT_AS, which counts address space that is only reserved, and
/// whose failures look like any other crash.
std::uint64_t resident_bytes(pid_t child) {
  const auto sizes = read_file("/proc/" + std::to_string(child) + "/statm");
  const char* second = sizes ? std::strchr(sizes->c_str(), ' ') : nullptr;
  return second ? std::strtoull(second, nullptr, 10) * sysconf(_SC_PAGESIZE) : 0;
}

/// A backstop that the kernel enforces, in case this process is killed and can no longer watch the clock.
void limit_processor_time(pid_t child, std::chrono::milliseconds wall_time) {
  const rlim_t seconds = (wall_time.count() / 1000 + 2) * sysconf(_SC_NPROCESSORS_ONLN);
  const rlimit limit{seconds, seconds};
  prlimit(child, RLIMIT_CPU, &limit, nullptr);
}

/// Leaves the child unreaped, so that its id cannot be reused before its group is killed.
bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == child;
}

void feed(Descriptor& to, std::string_view& input, bool more_follows) {
  if (!to || (input.empty() && more_follows))
    return;
  const ssize_t count = send(to.get(), input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count > 0)
    input.remove_prefix(count);
  if ((input.empty() && !more_follows) || (count < 0 && errno != EAGAIN && errno != EINTR))
    to.reset();
}

/// Takes what is ready, keeping up to `most` bytes in all. Bounded, so that a flood cannot outrun the limits.
void drain(Descriptor& from, std::string& bytes, std::size_t most) {
  char block[16384];
  for (int reads = 0; from && reads < 256; ++reads) {
    const ssize_t count = recv(from.get(), block, sizeof block, MSG_DONTWAIT);
    if (count > 0)
      bytes.append(block, std::min<std::size_t>(count, most - bytes.size()));
    else if (count < 0 && (errno == EAGAIN || errno == EINTR))
      return;
    else
      from.reset();
  }
}

std::chrono::nanoseconds processor_time_of(pid_t child) {
  timespec used{};
  if (clockid_t clock = 0; clock_getcpuclockid(child, &clock) == 0)
    clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::optional<Ending> broken_limit(pid_t child, const Limits& limits, Clock::time_point start,
                                   Starvation& starvation) {
  if (limits.cancel && *limits.cancel)
    return Ending::cancelled;
  if (limits.time.count()) {
    if (limits.idle || limits.nice)
      start += starvation.update(child);
    if (Clock::now() - start > limits.time)
      return Ending::out_of_time;
  }
  if (limits.processor_time.count() && processor_time_of(child) > limits.processor_time)
    return Ending::out_of_time;
  if (limits.memory && resident_bytes(child) > limits.memory)
    return Ending::out_of_memory;
  return std::nullopt;
}

} // namespace

Result<Finished> run_program(const Command& command, std::string_view input, const Limits& limits,
                             const Responder& respond) {
  std::array<Descriptor, 3> ours;
  std::array<Descriptor, 3> theirs;
  for (int i = 0; i < 3; ++i) {
    auto ends = socket_pair();
    if (!ends)
      return failure(ends.error());
    ours[i] = std::move(ends->first);
    theirs[i] = std::move(ends->second);
  }
  pid_t child = 0;
  const Spawn spawn(command, {theirs[0].get(), theirs[1].get(), theirs[2].get()},
                    limits.own_group ? Grouping::own_group : Grouping::inherited);
  if (const int error = spawn.start(child)) {
    errno = error;
    return system_failure("cannot start " + command.arguments.front());
  }
  theirs = {};
  if (limits.idle)
    make_idle(child);
  else if (limits.nice)
    make_humble(child, limits.nice);
  if (limits.time.count())
    limit_processor_time(child, limits.time);
  // Only wakes the loop early. Where the kernel has no pidfd, the interval does that.
  const Descriptor exit_watch(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));

  Finished finished;
  std::optional<Ending> forced;
  std::string responses; // What `input` views, once there are any.
  const Clock::time_point start = Clock::now();
  Starvation starvation;
  for (bool ended = false; !ended && !forced;) {
    pollfd events[] = {{respond && input.empty() ? -1 : ours[0].get(), POLLOUT, 0},
                       {ours[1].get(), POLLIN, 0},
                       {ours[2].get(), POLLIN, 0},
                       {exit_watch.get(), POLLIN, 0}};
    poll(events, std::size(events), watch_interval_ms);
    ended = has_ended(child);
    feed(ours[0], input, static_cast<bool>(respond));
    drain(ours[1], finished.output, limits.output ? limits.output + 1 : SIZE_MAX);
    drain(ours[2], finished.errors, kept_errors);
    if (limits.output && finished.output.size() > limits.output)
      forced = Ending::too_much_output;
    else if (!ended)
      forced = broken_limit(child, limits, start, starvation);
    if (const std::string more = respond ? respond(finished.output) : ""; !more.empty())
      input = responses = std::string(input) + more;
  }

  if (limits.own_group)
    kill(-child, SIGKILL);
  if (forced)
    kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      return system_failure("cannot wait for " + command.arguments.front());
  finished.ending = forced.value_or(WIFSIGNALED(status) ? Ending::signalled : Ending::exited);
  finished.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return finished;
}

std::string describe_ending(const Finished& finished) {
  switch (finished.ending) {
  case Ending::exited:
    return "exited with status " + std::to_string(finished.code);
  case Ending::signalled:
    if (const char* name = sigabbrev_np(finished.code))
      return std::string("was killed by SIG") + name;
    return "was killed by signal " + std::to_string(finished.code);
  case Ending::out_of_time:
    return "ran out of time";
  case Ending::out_of_memory:
    return "ran out of memory";
  case Ending::too_much_output:
    return "wrote too much output";
  case Ending::cancelled:
    break;
  }
  return "was cancelled";
}

} // namespace perch
