#include "cli/tune/waiting.h"

#include "support/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace perch::cli {
namespace {

constexpr int glance_ms = 10;
constexpr std::size_t longest_input = std::size_t{1} << 30;
constexpr std::size_t errors_kept = 4096;

std::atomic<int> caught = 0;

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Result<Pipe> open_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return system_failure("cannot make a pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

/// False at the end of the stream.
bool read_some(int descriptor, std::string& bytes) {
  char buffer[65536];
  const ssize_t count = read(descriptor, buffer, sizeof buffer);
  bytes.append(buffer, std::max<ssize_t>(count, 0));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

/// Leaves it to be reaped, so that its group's number is not reused meanwhile.
bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

struct Streams {
  Replay& input;
  Descriptor to_program;
  Descriptor from_program;
  std::size_t fed = 0;
  std::string errors;

  /// Moves whatever can be moved, and waits a moment if nothing can.
  void pump(int milliseconds) {
    const bool behind = fed < input.recorded.size();
    if (!behind && input.ended)
      to_program.reset();
    pollfd events[] = {{to_program && !behind ? STDIN_FILENO : -1, POLLIN},
                       {behind ? to_program.get() : -1, POLLOUT},
                       {from_program.get(), POLLIN}};
    if (poll(events, std::size(events), milliseconds) <= 0)
      return;
    if (events[0].revents)
      input.ended = !read_some(STDIN_FILENO, input.recorded);
    if (events[1].revents) {
      const ssize_t count = write(to_program.get(), input.recorded.data() + fed, input.recorded.size() - fed);
      fed += std::max<ssize_t>(count, 0);
      if (count < 0 && errno == EPIPE)
        to_program.reset();
    }
    if (events[2].revents && !read_some(from_program.get(), errors))
      from_program.reset();
    errors.erase(0, errors.size() - std::min(errors.size(), errors_kept));
  }
};

} // namespace

void catch_interruptions() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    // One that is ignored stays so, as under nohup.
    if (struct sigaction old{}; sigaction(signal, nullptr, &old) == 0 && old.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
}

int interruption() {
  return caught;
}

bool wait_until_readable(const Descriptor& descriptor, Time deadline) {
  while (!caught && Time::clock::now() < deadline)
    if (pollfd event{descriptor.get(), POLLIN}; poll(&event, 1, glance_ms) > 0)
      return true;
  return false;
}

Replay::Replay() : ended(isatty(STDIN_FILENO) != 0 || errno == EBADF) {}

Result<Finished> run_with_replay(const Command& command, Replay& input, Time deadline) {
  Result<Pipe> in = open_pipe();
  Result<Pipe> errors = open_pipe();
  if (!in || !errors)
    return failure((in ? errors : in).error());
  fcntl(in->writer.get(), F_SETFL, O_NONBLOCK);
  pid_t child = 0;
  errno = Spawn(command, {in->reader.get(), -1, errors->writer.get()}, Grouping::own_group).start(child);
  if (errno != 0)
    return system_failure("cannot start " + command.arguments.front());
  in->reader.reset();
  errors->writer.reset();

  Streams streams{input, std::move(in->writer), std::move(errors->reader)};
  std::optional<Ending> cut_short;
  while (!cut_short && !has_ended(child) && input.recorded.size() <= longest_input) {
    streams.pump(glance_ms);
    if (caught)
      cut_short = Ending::cancelled;
    else if (Time::clock::now() > deadline)
      cut_short = Ending::out_of_time;
  }
  kill(-child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (input.recorded.size() > longest_input)
    return failure(
        "standard input is longer than the 1 GiB that can be replayed; have the program read a file");
  streams.to_program.reset();
  streams.pump(0); // One read takes all that a pipe holds.
  const bool exited = WIFEXITED(status);
  return Finished{.ending = cut_short.value_or(exited ? Ending::exited : Ending::signalled),
                  .code = exited ? WEXITSTATUS(status) : WTERMSIG(status),
                  .errors = std::move(streams.errors)};
}

} // namespace perch::cli
