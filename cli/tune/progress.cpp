#include "cli/tune/progress.h"

#include "support/environment.h"
#include "support/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

namespace perch::cli {

Progress::Progress(Seconds budget)
    : deadline_(start_ + std::chrono::duration_cast<Time::duration>(budget)),
      on_terminal_(isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb") {}

std::string Progress::stamped(const std::string& line) const {
  char stamp[64];
  std::snprintf(stamp, sizeof stamp, "[%3.0f/%g s] ", elapsed().count(), Seconds(deadline_ - start_).count());
  return stamp + one_line(line);
}

void Progress::erase() {
  if (std::exchange(pending_, false))
    std::fputs("\r\033[K", stderr);
}

void Progress::say(const std::string& line) {
  erase();
  std::fprintf(stderr, "%s\n", stamped(line).c_str());
}

void Progress::doing(const std::string& line) {
  if (!on_terminal_)
    return;
  erase();
  // A line that wrapped could not be erased.
  winsize size{};
  const int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  std::fprintf(stderr, "%.*s", width - 1, stamped(line).c_str());
  pending_ = true;
}

std::string time_text(double seconds) {
  const auto [value, unit] = seconds < 1e-3 ? std::pair(seconds * 1e6, "us")
                             : seconds < 1  ? std::pair(seconds * 1e3, "ms")
                                            : std::pair(seconds, "s");
  char text[64];
  std::snprintf(text, sizeof text, "%.*f %s", value < 10 ? 2 : value < 100 ? 1 : 0, value, unit);
  return text;
}

} // namespace perch::cli
