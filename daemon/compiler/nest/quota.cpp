#include "daemon/compiler/nest/quota.h"

#include <isl/options.h>

#include <atomic>
#include <csignal>
#include <sys/time.h>

namespace perch::compiler {
namespace {

constexpr long allowance_seconds = 5;

std::atomic<isl_ctx*> watched{nullptr};
std::atomic<unsigned> timed_out{0};

void set_timer(long seconds) {
  itimerval timer{.it_interval = {}, .it_value = {.tv_sec = seconds, .tv_usec = 0}};
  ::setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void abort_watched(int /*signal*/) {
  if (isl_ctx* context = watched) {
    isl_ctx_abort(context); // It only sets a flag.
    ++timed_out;
  }
}

} // namespace

void set_quota(isl::ctx context, unsigned long operations) {
  if (watched == context.get())
    set_timer(allowance_seconds);
  isl_options_set_on_error(context.get(), ISL_ON_ERROR_CONTINUE);
  isl_ctx_resume(context.get());
  isl_ctx_reset_error(context.get());
  isl_ctx_reset_operations(context.get());
  isl_ctx_set_max_operations(context.get(), operations);
}

bool out_of_quota(isl::ctx context) {
  return isl_ctx_last_error(context.get()) == isl_error_quota || isl_ctx_aborted(context.get()) > 0;
}

unsigned allowances_timed_out() {
  return timed_out;
}

Watchdog::Watchdog(std::shared_ptr<isl_ctx> context) : context_(std::move(context)) {
  std::signal(SIGVTALRM, abort_watched);
  watched = context_.get();
}

Watchdog::~Watchdog() {
  set_timer(0);
  watched = nullptr;
}

} // namespace perch::compiler
