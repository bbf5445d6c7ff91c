#include "client/cuda/gate.h"

#include "client/guest/process.h"
#include "client/guest/shield.h"

#include <unistd.h>

#include <cstdlib>

namespace perch::cuda {
namespace {

// Longer than a cold cuInit takes. A driver that hangs must not keep the process alive.
constexpr std::chrono::seconds exit_patience{10};

constinit Activity inside;
constinit Activity starting;
constinit std::atomic<bool> closed = false;

void close_gate() {
  const Shield shield;
  if (fork_depth() == 0 && !closed.exchange(true))
    inside.wait_until_idle(Clock::now() + exit_patience);
}

struct MainThreadWatch {
  ~MainThreadWatch() {
    if (!starting.idle())
      close_gate();
  }
};

} // namespace

Activity::Ticket enter_driver() {
  Activity::Ticket ticket = inside.enter();
  return closed ? nullptr : std::move(ticket);
}

bool gate_is_closed() {
  return closed;
}

void close_gate_at_exit() {
  std::atexit(close_gate);
}

void watch_main_thread() {
  if (gettid() == getpid()) {
    thread_local const MainThreadWatch watch;
  }
}

Activity::Ticket note_driver_starting() {
  return starting.enter();
}

} // namespace perch::cuda
