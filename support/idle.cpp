#include "support/idle.h"

#include "support/files.h"

#include <linux/ioprio.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace perch {

void make_idle(pid_t process) {
  setpriority(PRIO_PROCESS, process, PRIO_MAX - 1);
  const sched_param none{};
  sched_setscheduler(process, SCHED_IDLE, &none);
  syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, process, IOPRIO_CLASS_IDLE << IOPRIO_CLASS_SHIFT);
}

void make_humble(pid_t process) {
  setpriority(PRIO_PROCESS, process, getpriority(PRIO_PROCESS, 0) + 5);
  if (const sched_param none{}; sched_getscheduler(process) != SCHED_IDLE)
    sched_setscheduler(process, SCHED_BATCH, &none);
}

std::chrono::nanoseconds time_without_core(pid_t process) {
  const auto times = read_file("/proc/" + std::to_string(process) + "/schedstat");
  const char* second = times ? std::strchr(times->c_str(), ' ') : nullptr;
  return std::chrono::nanoseconds(second ? std::strtoll(second, nullptr, 10) : 0);
}

std::chrono::steady_clock::time_point own_time() {
  const auto now = std::chrono::steady_clock::now();
  const int policy = sched_getscheduler(0);
  return policy == SCHED_IDLE || policy == SCHED_BATCH ? now - time_without_core(getpid()) : now;
}

} // namespace perch
