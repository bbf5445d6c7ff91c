#include "daemon/compiler/read/guard.h"

#include "daemon/compiler/read/limits.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace perch::compiler {
namespace {

constexpr rlim_t reading_stack = 8 << 20;
constexpr rlim_t compiling_stack = 64 << 20; // So that what could be read can be walked again, less frugally.
constexpr time_t least_seconds = 2;
constexpr std::size_t bytes_each_second = 1 << 20;
constexpr std::intptr_t largest_frame = 1 << 16;

// A handler may not allocate, so all that it needs is made beforehand.
LastWords last_words{STDERR_FILENO, [](const std::string& error) { return error + "\n"; }, EXIT_FAILURE};
std::string out_of_stack;
std::string out_of_time;
alignas(16) char handler_stack[1 << 16];

[[noreturn]] void refuse(const std::string& words) {
  _exit(write(last_words.descriptor, words.data(), words.size()) > 0 ? last_words.status : EXIT_FAILURE);
}

/// Any other fault happens again on returning, and is then a crash.
void on_fault(int, siginfo_t* fault, void* context) {
  const std::intptr_t top = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RSP];
  const auto address = reinterpret_cast<std::intptr_t>(fault->si_addr);
  if (fault->si_code <= 0)
    raise(SIGSEGV); // It was sent, so it would not happen again.
  else if (address > top - largest_frame && address < top + largest_frame)
    refuse(out_of_stack);
}

void on_timer(int) {
  refuse(out_of_time);
}

void limit_stack(rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min(bytes, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

void set_timer(time_t seconds) {
  const itimerval once{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_VIRTUAL, &once, nullptr);
}

} // namespace

void set_last_words(const LastWords& words) {
  last_words = words;
}

ReadingGuard::ReadingGuard(std::size_t module_size) {
  const time_t seconds = least_seconds + static_cast<time_t>(module_size / bytes_each_second);
  out_of_stack = last_words.format(std::string(past_a_limit) +
                                   "its metadata, types or constants nest too deeply to be read with " +
                                   std::to_string(reading_stack >> 20) + " MiB of stack");
  out_of_time =
      last_words.format(std::string(past_a_limit) + "reading it takes more than " + std::to_string(seconds) +
                        " s, which is the limit for a module of its size");

  const stack_t stack{.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
  sigaltstack(&stack, &earlier_stack_);
  struct sigaction action{};
  action.sa_handler = on_timer;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGVTALRM, &action, &earlier_timer_);
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_ONSTACK | SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, &earlier_fault_);
  limit_stack(reading_stack);
  set_timer(seconds);
}

ReadingGuard::~ReadingGuard() {
  set_timer(0);
  limit_stack(compiling_stack);
  sigaction(SIGSEGV, &earlier_fault_, nullptr);
  sigaction(SIGVTALRM, &earlier_timer_, nullptr);
  sigaltstack(&earlier_stack_, nullptr);
}

} // namespace perch::compiler
