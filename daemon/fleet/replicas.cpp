#include "daemon/fleet/replicas.h"

#include "daemon/fleet/shared_entry.h"
#include "daemon/service/failure_memory.h"
#include "proto/artifact.h"
#include "proto/reasons.h"

#include <spdlog/spdlog.h>

#include <ctime>

namespace perch {

/// One miss's dealings with Redis.
struct Lease {
  Lease(Leases& leases, std::string name, const Miss& miss) : bid(leases, std::move(name), miss.is_awaited) {}
  Leases::Bid bid;
  bool failed_elsewhere = false;
};

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Kind = Leases::Bid::Answer::Kind;

/// How long a failure is kept, or an artifact that a time limit cut short. It need only reach the replicas
/// that are waiting: each has its own cache after that.
constexpr std::chrono::seconds briefly = 60s;

} // namespace

Replicas::Replicas(RedisServer server, const RedisSettings& settings, const SealKey& key,
                   const WorkerSettings& workers, std::string instance, const std::atomic<bool>& closed)
    : settings_(settings), key_(key),
      limits_(fmt::format("{} ms, {} bytes", workers.time_limit.count(), workers.memory_limit)),
      instance_(std::move(instance)), closed_(closed), redis_(std::move(server)),
      leases_(redis_, instance_, settings.lease) {}

std::string Replicas::name_for(const Miss& miss) {
  return fmt::format("perch:{}:{}:{}", fingerprint(key_), build_.of(miss.tools), miss.key);
}

CompileReply Replicas::obtain(const Miss& miss) {
  const bool back_from_queue = miss.progress.lease != nullptr;
  if (!back_from_queue)
    miss.progress.lease = std::make_shared<Lease>(leases_, name_for(miss), miss);
  Lease& lease = *miss.progress.lease;
  // It holds a worker's slot the second time, and so only looks whether it was overtaken.
  std::optional<CompileReply> shared =
      back_from_queue ? judge(miss, lease, lease.bid.ask()) : await_others(miss, lease);
  // Entries have no tunings, since those are each replica's own.
  if (shared && tunings_for(miss, shared->artifact).empty())
    return std::move(*shared);
  CompileReply reply = miss.compile_here();
  if (name_for(miss) == lease.bid.name()) // Or else a tool was replaced meanwhile.
    publish(miss, lease, reply);
  return reply;
}

std::optional<CompileReply> Replicas::await_others(const Miss& miss, Lease& lease) {
  const Clock::time_point start = Clock::now();
  std::string take_over;
  bool waited = false;
  for (auto pause = 5ms; !closed_; pause = std::min(pause * 2, 200ms)) {
    const Leases::Bid::Answer answer = lease.bid.ask(take_over);
    if (answer.kind == Kind::down || answer.kind == Kind::leased) {
      ++(answer.kind == Kind::down ? skipped_ : leased_);
      return std::nullopt;
    }
    if (std::optional<CompileReply> reply = judge(miss, lease, answer))
      return reply;
    if (answer.kind == Kind::held && !std::exchange(waited, true)) {
      ++waits_;
      spdlog::info("{:.12}: waiting for another replica", miss.key);
    }

    const Clock::duration elapsed = Clock::now() - start;
    if (elapsed >= settings_.wait) {
      spdlog::warn("{:.12}: waited for other replicas as long as redis-wait allows", miss.key);
      return std::nullopt;
    }
    // A compile that nobody waits for there comes last there, and may never get a worker.
    const bool overtake = answer.is_unawaited() && elapsed >= leases_.term() && miss.is_awaited();
    take_over = overtake ? answer.value : "";
    std::this_thread::sleep_for(pause);
  }
  return stopped_reply();
}

std::optional<CompileReply> Replicas::judge(const Miss& miss, Lease& lease,
                                            const Leases::Bid::Answer& answer) {
  if (answer.kind != Kind::entry)
    return std::nullopt;
  Result<SharedEntry> entry = open_entry(key_, lease.bid.name(), answer.value);
  if (!entry) {
    ++refused_;
    spdlog::warn("{:.12}: ignoring the entry in Redis: {}", miss.key, entry.error());
    return std::nullopt;
  }
  if (entry->until && std::cmp_greater(std::time(nullptr), entry->until))
    return std::nullopt;
  if (entry->reply.status != CompileStatus::failed) {
    ++hits_;
    entry->reply.status = CompileStatus::cached;
    return std::move(entry->reply);
  }
  if (entry->limits != limits_)
    return std::nullopt;
  if (!entry->confirmed) {
    lease.failed_elsewhere = entry->witness != instance_;
    return std::nullopt;
  }
  entry->reply.error = "on another replica, " + entry->reply.error;
  return std::move(entry->reply);
}

void Replicas::publish(const Miss& miss, Lease& lease, const CompileReply& reply) {
  SharedEntry entry{reply};
  const bool made = holds_artifact(reply);
  if (made ? !tunings_for(miss, reply.artifact).empty()
           : !is_fault_of_module(reply, /*idle=*/!miss.is_awaited()))
    return;
  std::chrono::milliseconds expiry = settings_.expiry;
  if (!made || decode_artifact(reply.artifact).value_or(Artifact()).cut_short) {
    expiry = briefly;
    entry.until = std::time(nullptr) + briefly.count();
  }
  if (!made) {
    entry.limits = limits_;
    entry.witness = instance_;
    // A crash may be that one machine's, so a second tries. Reaching a limit is too slow to repeat.
    entry.confirmed = reply.reason != reasons::crash || lease.failed_elsewhere;
  }
  // Whoever has the lease now may have stored an artifact, which a failure must not replace.
  using enum Leases::Bid::When;
  if (lease.bid.publish(seal_entry(key_, lease.bid.name(), entry), expiry, made ? always : still_held) &&
      made)
    ++stores_;
}

void Replicas::describe(FleetStatus& status) {
  status.redis = redis_.status();
  status.redis_hits = hits_;
  status.redis_stores = stores_;
  status.redis_refused = refused_;
  status.redis_skipped = skipped_;
  status.leases = leased_;
  status.lease_waits = waits_;
}

} // namespace perch
