#include "support/idle.h"

#include "support/files.h"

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
  // Some releases of <linux/ioprio.h> name a parameter `class`, so C++ cannot include it.
  constexpr int who_process = 1;
  constexpr int class_idle = 3 << 13;
  syscall(SYS_ioprio_set, who_process, process, class_idle);
}

void make_humble(pid_t process, unsigned levels) {
  setpriority(PRIO_PROCESS, process, getpriority(PRIO_PROCESS, 0) + static_cast<int>(levels));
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
