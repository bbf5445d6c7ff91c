// The service's life, from start to close, and its status.
#include "daemon/service/service.h"

#include "daemon/service/memory.h"
#include "daemon/service/tally.h"

#include <sys/eventfd.h>
#include <unistd.h>

namespace perch {

Service::Service(const std::string& cache_directory, WorkerSettings workers, unsigned jobs,
                 const QueueLimits& limits, std::unique_ptr<Fleet> fleet)
    : cache_(cache_directory), workers_(std::move(workers)), limits_(limits), fleet_(std::move(fleet)),
      closing_event_(eventfd(0, EFD_CLOEXEC)), turns_(jobs, limits),
      status_{.version = PERCH_VERSION,
              .process = static_cast<std::uint64_t>(getpid()),
              .cache_directory = cache_directory,
              .compile_times = empty_histogram(),
              .queue_waits = empty_histogram()},
      runners_("perchd-job", jobs + most_errands) {
  if (fleet_->has_peers())
    turns_.allow_errands();
}

Service::~Service() {
  close();
}

DaemonStatus Service::status() {
  const Tools tools = tool_search_.find({})->paths;
  const CacheUsage usage = cache_.usage();
  std::unique_lock lock(mutex_);
  DaemonStatus status = status_;
  turns_.describe(status);
  status.draining = is_draining();
  lock.unlock();

  status.uptime_seconds = (Clock::now() - started_) / std::chrono::seconds(1);
  status.worker = tools.worker;
  status.libdevice = tools.libdevice;
  status.ptxas = tools.ptxas;
  status.linker = tools.linker;
  status.sandbox = name_of(workers_.sandbox.mode);
  status.sandbox_gap = sandbox_gap(workers_.sandbox.mode);
  status.parts_reused = parts_reused_;
  status.parts_compiled = parts_compiled_;
  status.direct_hits = usage.direct_hits;
  status.saved_microseconds += usage.direct_microseconds_saved;
  status.cache_bytes = usage.bytes;
  status.cache_limit = usage.size_limit;
  status.cache_entries = usage.entries;
  status.evictions = usage.evictions;
  status.fleet = fleet_->status();
  return status;
}

bool Service::is_idle_locked(std::chrono::milliseconds time) const {
  return jobs_.empty() && changes_under_way_ == 0 && Clock::now() - last_busy_ >= time;
}

void Service::trim_if_idle() {
  std::unique_lock lock(mutex_);
  if (last_trimmed_ > last_busy_ || !is_idle_locked(std::chrono::seconds(1)))
    return;
  last_trimmed_ = Clock::now();
  lock.unlock();
  recent_keys_.clear();
  cache_.forget_recent();
  trim_heap();
}

void Service::on_exiting(std::function<void()> observer) {
  const std::lock_guard lock(mutex_);
  exit_observer_ = std::move(observer);
  if (exiting_ && exit_observer_)
    exit_observer_();
}

void Service::refuse_requests_locked() {
  turns_.stop_preempting();
  if (!exiting_.exchange(true) && exit_observer_)
    exit_observer_();
}

void Service::drain() {
  const std::lock_guard lock(mutex_);
  refuse_requests_locked();
  advance_locked();
}

void Service::close() {
  const std::lock_guard lock(mutex_);
  close_locked();
  advance_locked();
}

void Service::close_if_idle(std::chrono::milliseconds time) {
  const std::lock_guard lock(mutex_);
  if (is_idle_locked(time))
    close_locked();
}

void Service::close_locked() {
  refuse_requests_locked();
  closed_ = true;
  fleet_->close();
  for (const auto& [claim, job] : jobs_)
    job->cancel = true;
  eventfd_write(closing_event_.get(), 1);
}

} // namespace perch
