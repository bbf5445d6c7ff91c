// What a helper takes over from the thread that it works for.
#pragma once

#include <fpu_control.h>
#include <sched.h>

#include <csignal>

namespace perch::cpu {

struct Habits {
  unsigned mxcsr = 0;
  fpu_control_t x87 = 0;
  cpu_set_t processors{}; // Empty if there are too many to ask about.
};

/// This thread's. It takes a system call.
Habits own_habits();

/// Blocks every signal that is sent to the process. One that a fault raises must stay open, or the kernel
/// would end a host that has a handler for it.
void block_host_signals(sigset_t* before = nullptr);

/// While it lives, the thread takes no signal that is meant for the host. Afterwards it is as it was, since
/// it may go on to work for the host.
class Visit {
public:
  Visit() { block_host_signals(&signals_); }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  void adopt(const Habits& habits);

private:
  Habits own_ = own_habits();
  cpu_set_t processors_ = own_.processors;
  sigset_t signals_;
};

} // namespace perch::cpu
