#include "client/cpu/exit_gate.h"

#include "client/guest/process.h"
#include "client/guest/shield.h"

#include <unistd.h>

#include <cstdlib>

namespace perch::cpu {
namespace {

constexpr std::chrono::seconds exit_patience{1};

constinit Activity inside;
constinit std::atomic<bool> closed = false;

void close_gate() {
  const Shield shield;
  if (fork_depth() == 0 && !closed.exchange(true))
    inside.wait_until_idle(Clock::now() + exit_patience);
}

struct MainThreadWatch {
  ~MainThreadWatch() { close_gate(); }
};

} // namespace

Activity::Ticket enter_thread_library() {
  Activity::Ticket ticket = inside.enter();
  return closed ? nullptr : std::move(ticket);
}

void close_thread_library_at_exit() {
  std::atexit(close_gate);
}

void watch_main_thread() {
  if (gettid() == getpid()) {
    thread_local const MainThreadWatch watch;
  }
}

} // namespace perch::cpu
