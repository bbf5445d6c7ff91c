#include "client/cpu/exit_gate.h"

#include "client/guest/gate.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"

#include <unistd.h>

#include <cstdlib>

namespace perch::cpu {
namespace {

constinit Gate gate(std::chrono::seconds(1));
constinit std::atomic<void (*)()> stop_workers = nullptr;

void close_gate() {
  gate.close();
}

void after_pthread_exit(void* /*value*/) {
  close_gate();
  if (void (*const stop)() = stop_workers; stop && fork_depth() == 0 && gate.is_empty())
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
  return gate.enter();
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
