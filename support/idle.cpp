#include "support/idle.h"

#include "support/files.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

namespace perch {
namespace {

std::chrono::nanoseconds time_without_core(pid_t process) {
  const auto times = read_file("/proc/" + std::to_string(process) + "/schedstat");
  const char* second = times ? std::strchr(times->c_str(), ' ') : nullptr;
  return std::chrono::nanoseconds(second ? std::strtoll(second, nullptr, 10) : 0);
}

void add_children(pid_t process, std::vector<pid_t>& list) {
  const std::string id = std::to_string(process);
  const std::string children = read_file("/proc/" + id + "/task/" + id + "/children").value_or("");
  const char* rest = children.c_str();
  for (char* end = nullptr; const long child = std::strtol(rest, &end, 10); rest = end)
    list.push_back(static_cast<pid_t>(child));
}

} // namespace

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

std::chrono::nanoseconds Starvation::update(pid_t process) {
  constexpr std::size_t most_processes = 64;
  const auto before = std::exchange(seen_, {});
  std::vector<pid_t> family{process};
  for (std::size_t i = 0; i < std::min(family.size(), most_processes); ++i) {
    const pid_t member = family[i];
    const auto known = before.find(member);
    const auto earlier = known == before.end() ? std::chrono::nanoseconds(0) : known->second;
    total_ += (seen_[member] = std::max(earlier, time_without_core(member))) - earlier;
    add_children(member, family);
  }
  return total_;
}

std::chrono::steady_clock::time_point own_time() {
  const auto now = std::chrono::steady_clock::now();
  const int policy = sched_getscheduler(0);
  return policy == SCHED_IDLE || policy == SCHED_BATCH ? now - time_without_core(getpid()) : now;
}

} // namespace perch
