// Keeps artifacts in step with the tunings of their nests.
//
// A change stores its rows and then looks for artifacts. A compile stores its artifact and then looks at the
// rows again. So whichever ends last sees the other.
#include "daemon/log.h"
#include "daemon/service/failure_memory.h"
#include "daemon/service/service.h"
#include "support/text.h"

#include <spdlog/spdlog.h>

#include <future>

namespace perch {
namespace {

/// Past this many, an outdated artifact is removed, and compiled again only if somebody wants it.
constexpr std::size_t most_renewed = 8;

std::string digest_for(std::string_view encoded, std::span<const Tuning> tunings) {
  return tunings_digest(decode_artifact(encoded).value_or(Artifact()), tunings);
}

} // namespace

CompileReply Service::compile_with(Job& job, const Tools& tools, const std::vector<Tuning>& tunings) {
  const Provenance provenance = provenance_of(tools, job.request.options);
  const Clock::time_point start = Clock::now();
  CompileReply reply = compile_in_turn(job, tools, tunings);
  // A variant that crashes the worker must not cost the module its artifact. A slow failure is not worth
  // repeating: the worker starts no variant late in a compile.
  if (reply.status == CompileStatus::failed && !tunings.empty() &&
      Clock::now() - start < workers_.time_limit / 2) {
    spdlog::warn("{:.12}: {}; trying again without tunings", job.key, reply.error);
    reply = compile_in_turn(job, tools, {});
  }
  // Another machine remembers its own failures: only it can tell when its tools or limits have changed.
  if (!job.renewal && limits_.failure_memory.count() && is_fault_of_module(reply, job.idle))
    remember_failure(cache_, job.key, provenance, workers_, reply, limits_.failure_memory);
  return reply;
}

CompileReply Service::compile_and_store(Job& job, const Tools& tools) {
  const Provenance own = provenance_of(tools, job.request.options);
  const Provenance foreign = foreign_provenance();
  const auto read_tunings = [&] { return cache_.tunings().value_or(std::vector<Tuning>()); };
  for (std::vector<Tuning> tunings = read_tunings();;) {
    Obtained obtained = fleet_->obtain({job.key, job.request, tools, tunings, job.progress,
                                        [&job] { return job.priority == Priority::awaited; },
                                        [&] { return compile_with(job, tools, tunings); }});
    CompileReply reply = std::move(obtained.reply);
    if (!holds_artifact(reply))
      return reply;
    if (const Result<> stored = cache_.store({job.key, job.request.options, obtained.foreign ? foreign : own,
                                              reply.artifact, reply.compile_microseconds, &job.request,
                                              tunings, reply.status == CompileStatus::cached});
        !stored)
      spdlog::error("{}", one_line(stored.error()));

    const std::vector<Tuning> used = std::exchange(tunings, read_tunings());
    if (used == tunings || digest_for(reply.artifact, used) == digest_for(reply.artifact, tunings))
      return reply;
  }
}

std::optional<std::string> Service::renew(const Key& key, const Caller& caller, const std::string& id) {
  Result<std::optional<Source>> source = cache_.source(key);
  const Result<std::vector<Tuning>> tunings = cache_.tunings();
  if (!source || !*source || !tunings)
    return std::nullopt;
  CompileRequest& request = (*source)->request;
  if (Result<Lookup> found = cache_.find(key, tool_search_.find(request.options)->provenance);
      found && found->kind == Lookup::Kind::hit &&
      digest_for(found->artifact, *tunings) == (*source)->tunings)
    return std::move(found->artifact);

  const auto promise = std::make_shared<std::promise<CompileReply>>();
  std::future<CompileReply> future = promise->get_future();
  auto job = std::make_unique<Job>();
  job->key = key;
  job->request = std::move(request);
  job->caller = caller;
  job->id = id;
  job->renewal = true;
  job->arrived = Clock::now();
  job->waiters[0] = {Priority::awaited, [promise](const auto& reply) { promise->set_value(*reply); }};
  // There is one renewal at a time, so it can be spared the limits. Refused, it would cost the artifact.
  std::unique_lock lock(mutex_);
  turns_.insert(*job, {caller, "tuning"}, job->request.module.size(), job->arrived);
  const Job* const claim = job.get();
  jobs_.emplace(claim, std::move(job));
  advance_locked();
  lock.unlock();

  CompileReply reply = future.get();
  if (!holds_artifact(reply))
    return std::nullopt;
  return std::move(reply.artifact);
}

TuningReply Service::apply(const TuningChange& change, const Caller& caller, const std::string& id) {
  for (const Tuning& tuning : change.store)
    if (const Result<> checked = check_tuning(tuning); !checked)
      return {.error = checked.error()};
  // The ranks of a parallel job all ask for the same thing at once. The first compiles, and the rest find it.
  const std::lock_guard one_at_a_time(changing_);
  Result<TuningOutcome> outcome = cache_.change_tunings(change);
  if (!outcome)
    return {.error = one_line(outcome.error())};

  TuningReply reply{.changed = outcome->changed};
  if (!change.key.empty())
    reply.artifact = renew(change.key, caller, id).value_or("");
  std::size_t tried = 0;
  for (const Key& key : outcome->outdated) {
    const bool renewed =
        key == change.key ? !reply.artifact.empty() : tried++ < most_renewed && renew(key, caller, id);
    if (!renewed)
      if (const Result<> removed = cache_.remove(key); !removed)
        reply.error = one_line(removed.error());
  }
  return reply;
}

std::optional<TuningReply> Service::change_tunings(const TuningChange& change, const Caller& caller,
                                                   const std::string& id) {
  const LogScope scope(id);
  std::unique_lock lock(mutex_);
  if (exiting_)
    return std::nullopt;
  ++changes_under_way_;
  lock.unlock();
  TuningReply reply = apply(change, caller, id);
  lock.lock();
  --changes_under_way_;
  last_busy_ = Clock::now();
  advance_locked();
  return reply;
}

} // namespace perch
