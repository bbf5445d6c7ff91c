#include "client/guest/log.h"

#include "support/descriptor.h"
#include "support/text.h"

#include <pthread.h>
#include <unistd.h>

namespace perch {

void Log::write(LogLevel level, std::string_view text) const {
  if (!wants(level))
    return;
  const QuietPipes quiet;
  (void)write_all(STDERR_FILENO, "perch: " + one_line(text) + "\n");
}

QuietPipes::QuietPipes() {
  sigemptyset(&pipe_);
  sigaddset(&pipe_, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  sigset_t pending;
  sigpending(&pending);
  was_pending_ = sigismember(&pending, SIGPIPE) == 1;
}

QuietPipes::~QuietPipes() {
  const timespec now{};
  if (!was_pending_)
    sigtimedwait(&pipe_, nullptr, &now);
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

} // namespace perch
