#include "client/fetch/job.h"

#include "client/guest/shield.h"

namespace perch {
namespace {

/// `step` gives the job's answer, if it has one.
bool take_step(Job& job, const auto& step) noexcept {
  // The recovery's text is short enough to need no memory.
  std::optional<Fetched> answer = shielded(step, [] { return Fetched{.error = "out of memory"}; });
  if (!answer)
    return false;
  job.undelivered.reset();
  job.exchange.reset();
  job.deliver(std::move(*answer));
  return true;
}

} // namespace

bool look_nearby(Job& job) noexcept {
  return take_step(job, [&]() -> std::optional<Fetched> {
    if (job.disabled)
      return Fetched();
    job.key = compute_key(job.request.module, job.request.options);
    std::optional<Fetched> found = fetch_from_memo(job.daemon, job.key);
    if (!found)
      found = fetch_from_cache(job.daemon, job.key, job.log);
    if (!found)
      job.on_miss();
    return found;
  });
}

bool send_to_daemon(Job& job) noexcept {
  const auto start = [&]() -> std::optional<Fetched> {
    // Another instance of the module may have been served while this one waited.
    if (std::optional<Fetched> found = fetch_from_memo(job.daemon, job.key))
      return found;
    job.log.write(LogLevel::debug, "asking the daemon for " + job.key);
    Result<Exchange> exchange = Exchange::start(job.daemon, job.request);
    if (!exchange)
      return Fetched{.error = std::move(exchange.error())};
    job.exchange = std::move(*exchange);
    std::string().swap(job.request.module);
    return std::nullopt;
  };
  return take_step(job, start) || hear_from_daemon(job);
}

bool hear_from_daemon(Job& job) noexcept {
  return take_step(job, [&]() -> std::optional<Fetched> {
    if (!job.exchange)
      return std::nullopt;
    if (const std::optional<Result<CompileReply>> reply = job.exchange->advance())
      return fetch_from_reply(job.daemon, job.key, *reply);
    if (job.exchange->is_delivered())
      job.undelivered.reset();
    return std::nullopt;
  });
}

} // namespace perch
