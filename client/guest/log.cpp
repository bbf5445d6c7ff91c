#include "client/guest/log.h"

#include "support/descriptor.h"
#include "support/text.h"

#include <pthread.h>
#include <unistd.h>

namespace perch {

void Log::write(LogLevel level, std::string_view text) const {
  if (!wants(level))
    return;
  const QuietWrites quiet;
  (void)write_all(STDERR_FILENO, "perch: " + one_line(text) + "\n");
}

QuietWrites::QuietWrites() {
  sigset_t pending;
  sigpending(&pending);
  sigemptyset(&ours_);
  for (const int signal : {SIGPIPE, SIGXFSZ})
    if (sigismember(&pending, signal) != 1) // One that is pending is the host's, and blocked already.
      sigaddset(&ours_, signal);
  pthread_sigmask(SIG_BLOCK, &ours_, &before_);
}

QuietWrites::~QuietWrites() {
  const timespec now{};
  sigtimedwait(&ours_, nullptr, &now);
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

} // namespace perch
