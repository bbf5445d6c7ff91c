#include "daemon/sandbox/seccomp.h"

#include "support/descriptor.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace perch {
namespace {

// clang-format off
constexpr int harmless_calls[] = {
    // Memory
    SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_msync, SYS_munmap,
    // Descriptors that are open
    SYS_close, SYS_close_range, SYS_dup, SYS_dup2, SYS_dup3, SYS_fadvise64, SYS_fallocate, SYS_fstat, SYS_fsync,
    SYS_ftruncate, SYS_getdents64, SYS_lseek, SYS_pipe, SYS_pipe2, SYS_poll, SYS_ppoll, SYS_pread64,
    SYS_pselect6, SYS_pwrite64, SYS_read, SYS_readv, SYS_recvfrom, SYS_select, SYS_sendto, SYS_write, SYS_writev,
    // Paths that Landlock guards
    SYS_execve, SYS_mkdir, SYS_mkdirat, SYS_rename, SYS_renameat, SYS_renameat2, SYS_rmdir, SYS_unlink,
    SYS_unlinkat,
    // Paths that are only looked at
    SYS_access, SYS_chdir, SYS_faccessat, SYS_faccessat2, SYS_fchdir, SYS_fstatfs, SYS_getcwd, SYS_lstat,
    SYS_newfstatat, SYS_readlink, SYS_readlinkat, SYS_stat, SYS_statfs, SYS_statx,
    // This process and its children
    SYS_arch_prctl, SYS_exit, SYS_exit_group, SYS_fork, SYS_futex, SYS_getegid, SYS_geteuid, SYS_getgid,
    SYS_getgroups, SYS_getpgrp, SYS_getpid, SYS_getppid, SYS_getrlimit, SYS_getrusage, SYS_gettid, SYS_getuid,
    SYS_pidfd_open, SYS_rseq, SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_sched_getaffinity,
    SYS_sched_getscheduler, SYS_sched_yield, SYS_set_robust_list, SYS_set_tid_address, SYS_umask, SYS_vfork,
    SYS_wait4, SYS_waitid,
    // Its own signals, time, and facts about the machine
    SYS_alarm, SYS_clock_getres, SYS_clock_gettime, SYS_clock_nanosleep, SYS_getitimer, SYS_getrandom,
    SYS_gettimeofday, SYS_nanosleep, SYS_restart_syscall, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_setitimer, SYS_sigaltstack, SYS_sysinfo, SYS_time, SYS_timer_create,
    SYS_timer_delete, SYS_timer_settime, SYS_times, SYS_uname};
// clang-format on

constexpr std::uint64_t escaping_clones = CLONE_PARENT | CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET |
                                          CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS;

class Filter {
public:
  void allow(int call) { note(seccomp_rule_add(context_.get(), SCMP_ACT_ALLOW, call, 0)); }

  /// Where the bits of that argument that `mask` picks equal `value`.
  void allow_if(int call, unsigned argument, std::uint64_t value, std::uint64_t mask = UINT32_MAX) {
    const scmp_arg_cmp test{argument, SCMP_CMP_MASKED_EQ, mask, value};
    note(seccomp_rule_add_array(context_.get(), SCMP_ACT_ALLOW, call, 1, &test));
  }

  Result<> load() {
    if (error_ == 0)
      note(seccomp_load(context_.get()));
    if (error_ == 0)
      return {};
    errno = error_;
    return system_failure("cannot use seccomp");
  }

private:
  void note(int result) { error_ = error_ ? error_ : -result; }

  // The C library falls back from a call that it is told is missing: from clone3, whose flags no filter can
  // see, and from whichever it takes up next.
  std::unique_ptr<void, void (*)(void*)> context_{seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release};
  int error_ = 0;
};

/// Before Linux 6.2, Landlock lets a file be truncated by opening it for anything but writing.
void allow_opening(Filter& filter, int call, unsigned flags) {
  filter.allow_if(call, flags, 0, O_TRUNC);
  filter.allow_if(call, flags, O_WRONLY, O_ACCMODE);
  filter.allow_if(call, flags, O_RDWR, O_ACCMODE);
}

} // namespace

Result<> confine_calls(bool signals_are_confined) {
  Filter filter;
  for (const int call : harmless_calls)
    filter.allow(call);
  allow_opening(filter, SYS_open, 1);
  allow_opening(filter, SYS_openat, 2);
  filter.allow_if(SYS_clone, 0, 0, escaping_clones);
  filter.allow_if(SYS_prlimit64, 0, 0);
  // One of a pair of datagram sockets could still send to any address.
  filter.allow_if(SYS_socketpair, 1, SOCK_STREAM, UINT32_MAX & ~(SOCK_CLOEXEC | SOCK_NONBLOCK));
  // Other commands take locks, or have signals sent to another process.
  for (const int command : {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL})
    filter.allow_if(SYS_fcntl, 1, command);
  for (const int request : {FIOCLEX, FIONCLEX, FIONBIO, TCGETS})
    filter.allow_if(SYS_ioctl, 1, request);
  for (const int call : {SYS_kill, SYS_tgkill})
    if (signals_are_confined)
      filter.allow(call);
    else
      filter.allow_if(call, 0, getpid());
  return filter.load();
}

} // namespace perch
