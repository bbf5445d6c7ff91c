#include "daemon/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include <cerrno>

namespace perch::systemd {

Result<std::vector<Descriptor>> take_listeners() {
  const int count = sd_listen_fds(1);
  if (count < 0) {
    errno = -count;
    return system_failure("cannot take the sockets that LISTEN_FDS names");
  }
  std::vector<Descriptor> listeners;
  for (int number = SD_LISTEN_FDS_START; number < SD_LISTEN_FDS_START + count; ++number) {
    // A connection is trusted for its peer's user, which only such a socket tells.
    if (sd_is_socket(number, AF_UNIX, SOCK_STREAM, 1) <= 0)
      return failure("an activated socket must be a listening Unix stream socket; for TCP, set listen");
    fcntl(number, F_SETFL, fcntl(number, F_GETFL) | O_NONBLOCK);
    listeners.emplace_back(number);
  }
  return listeners;
}

void notify_ready() {
  sd_notify(0, "READY=1");
}

void notify_stopping(std::chrono::milliseconds time) {
  const std::chrono::microseconds with_margin = time + std::chrono::seconds(5);
  sd_notify(0, ("STOPPING=1\nEXTEND_TIMEOUT_USEC=" + std::to_string(with_margin.count())).c_str());
}

void notify_alive() {
  using Clock = std::chrono::steady_clock;
  static Clock::time_point due;
  if (std::uint64_t limit = 0; Clock::now() >= due && sd_watchdog_enabled(0, &limit) > 0) {
    sd_notify(0, "WATCHDOG=1");
    due = Clock::now() + std::chrono::microseconds(limit / 4);
  }
}

} // namespace perch::systemd
