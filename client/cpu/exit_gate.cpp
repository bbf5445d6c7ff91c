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
constinit std::atomic<void (*)()> stop_workers = nullptr;

void close_gate() {
  const Shield shield;
  if (fork_depth() == 0 && !closed.exchange(true))
    inside.wait_until_idle(Clock::now() + exit_patience);
}

void after_pthread_exit(void* /*value*/) {
  close_gate();
  if (void (*const stop)() = stop_workers; stop && fork_depth() == 0 && inside.idle())
    shielded(stop);
}

/// A main thread that leaves by pthread_exit runs its keys' destructors, and not its thread-locals'.
struct MainThreadWatch {
  MainThreadWatch() {
    if (pthread_key_t key = 0; pthread_key_create(&key, after_pthread_exit) == 0)
      pthread_setspecific(key, this);
  }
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

void stop_with_main_thread(void (*stop)()) {
  stop_workers = stop;
}

void watch_main_thread() {
  if (gettid() == getpid()) {
    thread_local const MainThreadWatch watch;
  }
}

} // namespace perch::cpu
