// Only a child with no exit signal is hidden from wait(), and both exec and being orphaned give it one. So
// the keeper never executes a program. It shares the host's memory, which costs no copy, is a subreaper
// itself, and ends with the last of its descendants or with the host.
//
// It also shares the thread-local storage of the thread that made it. So once that has gone on, it uses bare
// system calls, and no errno or stack protector.
#include "support/keeper.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>

namespace perch {
namespace {

enum : int { gone, starting, keeping }; // The kernel stores a zero when the keeper ends.

constexpr int hosts_thread_ended = SIGUSR1;

struct Keeper {
  const Spawn* spawn = nullptr;
  pid_t host = getpid();
  pid_t process = 0;
  int error = EINTR; // Should it be killed first.
  int state = starting;
  Keeper* next = nullptr;
  alignas(std::max_align_t) std::byte stack[65536];
};

constinit std::atomic<Keeper*> keepers = nullptr;

[[gnu::always_inline]] inline long bare_call(long number, long a = 0, long b = 0, long c = 0, long d = 0) {
  asm volatile("mov %4, %%r10\n syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(d)
               : "rcx", "r10", "r11", "memory");
  return number;
}

/// The host may drop its privileges later, and can still write to the keeper's stack.
void give_up_other_calls() {
  const auto allow = [](unsigned number, unsigned char to_the_end) {
    return sock_filter{BPF_JMP | BPF_JEQ | BPF_K, to_the_end, 0, number};
  };
  sock_filter steps[] = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, arch)},
                         {BPF_JMP | BPF_JEQ | BPF_K, 0, 6, AUDIT_ARCH_X86_64},
                         {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                         allow(SYS_futex, 5),
                         allow(SYS_wait4, 4),
                         allow(SYS_getppid, 3),
                         allow(SYS_rt_sigtimedwait, 2),
                         allow(SYS_exit, 1),
                         {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                         {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
  const sock_fprog filter{std::size(steps), steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/// False if it has no reason, or no way, to stay.
[[gnu::noinline]] bool settle_in(Keeper& keeper) {
  prctl(PR_SET_NAME, "perch-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, hosts_thread_ended);
  std::signal(SIGCHLD, SIG_DFL); // Its table of handlers is a copy.
  pid_t child = 0;
  keeper.error = keeper.spawn->start(child);
  if (keeper.error != 0 || setsid() < 0 || chdir("/") != 0 || syscall(SYS_close_range, 0, ~0U, 0) != 0)
    return false;
  give_up_other_calls();
  return true;
}

[[gnu::no_stack_protector]] __attribute__((no_sanitize("address", "thread", "undefined"))) int
keep(void* argument) {
  auto* const keeper = static_cast<Keeper*>(argument);
  const pid_t host = keeper->host;
  if (settle_in(*keeper)) {
    __atomic_store_n(&keeper->state, keeping, __ATOMIC_RELEASE);
    bare_call(SYS_futex, reinterpret_cast<long>(&keeper->state), FUTEX_WAKE, 1);
    const std::uint64_t news = 1U << (SIGCHLD - 1) | 1U << (hosts_thread_ended - 1);
    for (long ended = 0;
         (ended = bare_call(SYS_wait4, -1, 0, WNOHANG)) >= 0 && bare_call(SYS_getppid) == host;)
      if (ended == 0)
        bare_call(SYS_rt_sigtimedwait, reinterpret_cast<long>(&news), 0, 0, sizeof news);
  }
  return static_cast<int>(bare_call(SYS_exit));
}

void add_to_list(Keeper* keeper) {
  keeper->next = keepers;
  while (!keepers.compare_exchange_weak(keeper->next, keeper)) {
  }
}

/// Until then, each that has ended is a zombie that the host's wait() does not see.
void reap_keepers() {
  for (Keeper* next = keepers.exchange(nullptr); next;) {
    Keeper* const keeper = std::exchange(next, next->next);
    if (__atomic_load_n(&keeper->state, __ATOMIC_ACQUIRE) != gone) {
      add_to_list(keeper);
      continue;
    }
    waitpid(keeper->process, nullptr, __WCLONE);
    delete keeper;
  }
}

} // namespace

bool inherits_orphans() {
  int subreaper = 0;
  return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &subreaper) == 0 && subreaper != 0);
}

int start_under_keeper(const Spawn& spawn) {
  reap_keepers();
  auto keeper = std::make_unique_for_overwrite<Keeper>();
  keeper->spawn = &spawn;
  keeper->process = clone(keep, std::end(keeper->stack), CLONE_VM | CLONE_CHILD_CLEARTID, keeper.get(),
                          nullptr, nullptr, &keeper->state);
  if (keeper->process < 0)
    return errno;
  while (__atomic_load_n(&keeper->state, __ATOMIC_ACQUIRE) == starting)
    bare_call(SYS_futex, reinterpret_cast<long>(&keeper->state), FUTEX_WAIT, starting);
  const int error = keeper->error;
  add_to_list(keeper.release());
  return error;
}

} // namespace perch
