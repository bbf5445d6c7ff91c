#include "client/device/gate.h"

#include "client/guest/gate.h"

#include <unistd.h>

#include <cstdlib>

namespace perch::gpu {
namespace {

constinit Gate gate(std::chrono::seconds(10)); // Longer than a cold cuInit takes.
constinit Gate compiler_gate(std::chrono::seconds(50));
constinit Activity starting;

void close_gate() {
  gate.close();
  compiler_gate.close();
}

struct MainThreadWatch {
  ~MainThreadWatch() {
    if (!starting.idle())
      close_gate();
  }
};

} // namespace

Activity::Ticket enter_driver() {
  return gate.enter();
}

Activity::Ticket enter_compiler() {
  return gate.is_closed() ? nullptr : compiler_gate.enter();
}

bool gate_is_closed() {
  return gate.is_closed();
}

void close_gate_at_exit() {
  std::atexit(close_gate);
}

Attempt<> stop_if_exiting() {
  close_gate_at_exit();
  return gate_is_closed() ? fall_back(Fallback::exiting) : Attempt<>();
}

void watch_main_thread() {
  if (gettid() == getpid()) {
    thread_local const MainThreadWatch watch;
  }
}

Activity::Ticket note_driver_starting() {
  return starting.enter();
}

} // namespace perch::gpu
