#include "client/cuda/gate.h"

#include "client/guest/gate.h"

#include <unistd.h>

#include <cstdlib>

namespace perch::cuda {
namespace {

constinit Gate gate(std::chrono::seconds(10)); // Longer than a cold cuInit takes.
constinit Activity starting;

void close_gate() {
  gate.close();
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

bool gate_is_closed() {
  return gate.is_closed();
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
