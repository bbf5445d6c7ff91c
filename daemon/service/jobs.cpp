// A job's way from the queue to its reply.
#include "daemon/log.h"
#include "daemon/service/distrust.h"
#include "daemon/service/service.h"
#include "daemon/service/tally.h"
#include "proto/reasons.h"

#include <spdlog/spdlog.h>

namespace perch {
namespace {

CompileReply stopped() {
  return {.error = "perchd was stopped before the compile began", .reason = std::string(reasons::stopped)};
}

void log_reply(const Job& job, const CompileReply& reply) {
  if (reply.status == CompileStatus::compiled)
    spdlog::info("{:.12}: compiled {}in {} ms for {}", job.key, job.renewal ? "a new generation " : "",
                 reply.compile_microseconds / 1000, job.caller.name);
  else if (reply.status == CompileStatus::cached)
    spdlog::info("{:.12}: fetched for {}", job.key, job.caller.name);
  else
    spdlog::warn("{:.12}: {}", job.key, reply.error);
}

} // namespace

void Service::advance_locked() {
  if (exiting_)
    for (const Turns::Claim* claim : turns_.waiting())
      if (closed_ || claim->priority != Priority::awaited)
        finish_locked(*jobs_.at(claim), stopped());
  for (const Turns::Claim* claim : turns_.start(Clock::now()))
    runners_.run([this, &job = *jobs_.at(claim)] { run(job); });
  if (is_draining() && jobs_.empty() && changes_under_way_ == 0)
    close_locked();
}

void Service::run(Job& job) {
  const LogScope scope(job.id);
  CompileReply reply = compile_and_store(job, tool_search_.find(job.request.options)->paths);
  const bool gave_way = job.cancel && reply.status == CompileStatus::unavailable && !closed_;
  if (gave_way)
    spdlog::debug("{:.12}: goes back to the queue", job.key);
  else
    log_reply(job, reply);

  std::unique_ptr<Job> ended; // Outlives the lock, since a large module takes a while to free.
  const std::lock_guard lock(mutex_);
  ++jobs_ended_;
  if (gave_way)
    turns_.requeue(job);
  else
    ended = finish_locked(job, std::move(reply));
  advance_locked();
}

CompileReply Service::compile_in_turn(Job& job, const Tools& tools, const std::vector<Tuning>& tunings) {
  std::unique_lock lock(mutex_);
  if (!turns_.take_slot(job))
    return stopped();
  if (!std::exchange(job.has_run, true))
    record(status_.queue_waits, Clock::now() - job.arrived);
  lock.unlock();

  const std::string scope = part_scope(workers_, job.caller, job.key, job.renewal);
  const Responder parts = [&, provenance = provenance_of(tools, job.request.options)](std::string& output) {
    return serve_parts(output, provenance, scope);
  };
  WorkerSettings settings = workers_;
  settings.idle = job.idle;
  return run_worker(settings, tools, job.request, tunings, parts, job.cancel);
}

std::unique_ptr<Job> Service::finish_locked(Job& job, CompileReply reply) {
  turns_.remove(job);
  if (!job.renewal) {
    in_flight_.erase(job.key);
    status_.waiting_calls -= job.waiters.size();
    count_reply(status_, reply);
  }
  if (!reply.artifact.empty())
    status_.saved_microseconds += job.merged * reply.compile_microseconds;
  last_busy_ = Clock::now();
  const auto shared = std::make_shared<const CompileReply>(std::move(reply));
  for (const auto& [ticket, waiter] : job.waiters)
    waiter.on_reply(shared);
  return std::move(jobs_.extract(&job).mapped());
}

} // namespace perch
