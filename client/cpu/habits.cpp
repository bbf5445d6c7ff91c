#include "client/cpu/habits.h"

#include <xmmintrin.h>

#include <initializer_list>

namespace perch::cpu {

Habits own_habits() {
  Habits habits{.mxcsr = _mm_getcsr()};
  _FPU_GETCW(habits.x87);
  if (sched_getaffinity(0, sizeof habits.processors, &habits.processors) != 0)
    CPU_ZERO(&habits.processors);
  return habits;
}

void block_host_signals(sigset_t* before) {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, before);
}

Visit::~Visit() {
  adopt(own_);
  pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
}

void Visit::adopt(const Habits& habits) {
  _mm_setcsr(habits.mxcsr);
  _FPU_SETCW(habits.x87);
  if (!CPU_EQUAL(&processors_, &habits.processors) &&
      sched_setaffinity(0, sizeof habits.processors, &habits.processors) == 0)
    processors_ = habits.processors;
}

} // namespace perch::cpu
