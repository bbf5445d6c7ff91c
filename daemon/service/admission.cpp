// A request's way in: to a reply at once, to a job that its key has already, or to a new one.
#include "daemon/log.h"
#include "daemon/service/distrust.h"
#include "daemon/service/failure_memory.h"
#include "daemon/service/service.h"
#include "daemon/service/tally.h"
#include "proto/opencl_target.h"
#include "proto/reasons.h"
#include "support/text.h"

#include <spdlog/spdlog.h>

namespace perch {
namespace {

CompileReply busy(const std::string& cause) {
  return {.error = "perchd is busy: " + cause + "; try again later", .reason = std::string(reasons::busy)};
}

CompileReply rejection(std::string_view reason, const std::string& cause) {
  return {.status = CompileStatus::rejected, .error = one_line(cause), .reason = std::string(reason)};
}

Priority priority_of(const CompileRequest& request) {
  return request.prefetch ? Priority::prefetch : Priority::awaited;
}

std::size_t heap_bytes(const CompileOptions& options) {
  return encode(CompileRequest{.options = options}).size() +
         options.entry_points.size() * sizeof(std::string);
}

} // namespace

Key Service::key_of(const CompileRequest& request) {
  if (const auto recent = recent_keys_.find(request.module); recent && recent->first == request.options)
    return recent->second;
  Key key = compute_key(request.module, request.options);
  recent_keys_.add(request.module, heap_bytes(request.options),
                   [&] { return std::pair(request.options, key); });
  return key;
}

std::optional<CompileReply> Service::answer_at_once(const Submission& submission) {
  const Key& key = submission.key;
  const CompileOptions& options = submission.request.options;
  if (const Result<> checked = check_module_size(submission.request, limits_.module_bytes); !checked)
    return rejection(reasons::too_large, checked.error());
  if (const Result<> allowed = check_named_libdevice(workers_, submission.client.caller, options.libdevice);
      !allowed)
    return rejection(reasons::bad_request, allowed.error());
  const std::shared_ptr<const FoundTools> tools = tool_search_.find(options);
  if (!options.libdevice.empty() && options.libdevice != "none" && tools->paths.libdevice.empty() &&
      !opencl_target(options.gpu_arch))
    return rejection(reasons::bad_request, "cannot read libdevice at " + options.libdevice +
                                               "; give the path of libdevice.10.bc, or none");

  // A cache that cannot be read or written costs time, but the request is still served.
  Result<Lookup> found = cache_.find(key, tools->provenance);
  if (!found)
    spdlog::error("{}", one_line(found.error()));
  else if (found->kind == Lookup::Kind::corrupt)
    spdlog::warn("{:.12}: the entry is corrupt", key);
  else if (found->kind == Lookup::Kind::hit)
    return CompileReply{CompileStatus::cached, std::move(found->artifact), {}, found->compile_microseconds};
  return limits_.failure_memory.count() ? recall_failure(cache_, key, tools->provenance, workers_)
                                        : std::nullopt;
}

Admission Service::submit(Submission submission, ReplyHandler on_reply) {
  const LogScope scope(submission.id);
  std::optional<CompileReply> reply;
  std::unique_lock lock(mutex_);
  // A job may store this key and end while it is being looked up. Only a miss during which none ended is
  // sure.
  for (std::optional<std::uint64_t> ended; !reply;) {
    if (exiting_)
      return Exiting{};
    last_busy_ = Clock::now();
    if (const auto job = in_flight_.find(submission.key); job != in_flight_.end())
      return join_locked(*job->second, submission, std::move(on_reply));
    if (std::exchange(ended, jobs_ended_) == jobs_ended_)
      return enqueue_locked(submission, std::move(on_reply));
    lock.unlock();
    reply = answer_at_once(submission);
    lock.lock();
  }
  ++status_.requests;
  status_.remembered += reply->status == CompileStatus::failed ? 1 : 0;
  count_reply(status_, *reply);
  lock.unlock();
  if (reply->status == CompileStatus::cached)
    spdlog::debug("{:.12}: hit for {}", submission.key, submission.client.caller.name);
  else
    spdlog::warn("{:.12}: {}", submission.key, reply->error);
  return std::move(*reply);
}

Ticket Service::add_waiter_locked(Job& job, Priority priority, ReplyHandler on_reply) {
  job.waiters.emplace(++tickets_, Job::Waiter{priority, std::move(on_reply)});
  ++status_.waiting_calls;
  return {job.key, tickets_};
}

Admission Service::join_locked(Job& job, const Submission& submission, ReplyHandler on_reply) {
  ++status_.requests;
  if (status_.waiting_calls >= most_waiting_calls) {
    CompileReply reply = busy("the limit of " + std::to_string(most_waiting_calls) + " calls are waiting");
    count_reply(status_, reply);
    return reply;
  }
  ++status_.merged;
  ++job.merged;
  spdlog::debug("{:.12}: {} joins request {}", job.key, submission.client.caller.name, job.id);
  Ticket ticket = add_waiter_locked(job, priority_of(submission.request), std::move(on_reply));
  turns_.join(job, submission.client, priority_of(submission.request));
  advance_locked();
  return ticket;
}

Admission Service::enqueue_locked(Submission& submission, ReplyHandler on_reply) {
  ++status_.requests;
  auto job = std::make_unique<Job>();
  job->priority = priority_of(submission.request);
  job->arrived = Clock::now();
  const auto displaced = turns_.admit(*job, submission.client, submission.bytes, job->arrived);
  if (!displaced) {
    CompileReply reply = busy(displaced.error());
    count_reply(status_, reply);
    spdlog::debug("{:.12}: refused {}: {}", submission.key, submission.client.caller.name, reply.error);
    return reply;
  }
  for (const auto& [claim, limit] : *displaced)
    finish_locked(*jobs_.at(claim), busy(limit + ", and another request took this one's place"));

  job->key = submission.key;
  job->request = std::move(submission.request);
  job->caller = submission.client.caller;
  job->id = submission.id;
  Ticket ticket = add_waiter_locked(*job, job->priority, std::move(on_reply));
  const Job* const claim = job.get();
  in_flight_.emplace(job->key, job.get());
  jobs_.emplace(claim, std::move(job));
  advance_locked();
  return ticket;
}

void Service::withdraw(const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  const auto found = in_flight_.find(ticket.key);
  if (found == in_flight_.end() || found->second->waiters.erase(ticket.number) == 0)
    return;
  --status_.waiting_calls;
  Job& job = *found->second;
  Priority highest = Priority::abandoned;
  for (auto waiter = job.waiters.begin(); waiter != job.waiters.end() && highest != job.priority; ++waiter)
    highest = std::min(highest, waiter->second.priority);
  job.priority = highest;
  advance_locked();
}

} // namespace perch
