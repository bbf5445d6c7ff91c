#include "daemon/fleet/upstreams.h"

#include "daemon/log.h"
#include "daemon/service/failure_memory.h"
#include "proto/artifact.h"
#include "proto/reasons.h"
#include "support/text.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace perch {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds longest_rest = 30s;
constexpr std::chrono::seconds loop_check_interval = 1s;
constexpr std::size_t longest_reach = 256;

tl::unexpected<rpc::CallError> fault(std::string message) {
  return tl::unexpected(rpc::CallError{.message = std::move(message)});
}

rpc::CallResult<CompileReply> checked(rpc::KeyedReply answer, const CompileRequest& request) {
  if (answer.key != compute_key(request.module, request.options))
    return fault("answered for another key; it is of another version");
  if (holds_artifact(answer.reply))
    if (const Result<Artifact> artifact = decode_artifact(answer.reply.artifact); !artifact)
      return fault("gave a bad artifact: " + artifact.error());
  answer.reply.error = one_line(answer.reply.error.substr(0, 1000));
  return std::move(answer.reply);
}

} // namespace

Upstreams::Upstreams(const std::vector<rpc::Endpoint>& endpoints, UpstreamSettings settings,
                     std::string instance, const std::atomic<bool>& closed)
    : settings_(std::move(settings)), instance_(std::move(instance)), closed_(closed) {
  for (const rpc::Endpoint& endpoint : endpoints)
    upstreams_.push_back({endpoint, {.address = endpoint.url()}});
}

CompileReply Upstreams::ask(const CompileRequest& request, const std::function<bool()>& is_awaited,
                            Fallback fallback) {
  CompileRequest passed = request;
  std::optional<CompileReply> refusal;
  // Those that are resting go to the end, where they are asked only as a last resort.
  std::vector<Upstream*> order;
  order.reserve(upstreams_.size());
  for (Upstream& upstream : upstreams_)
    order.push_back(&upstream);
  for (std::size_t i = 0; i < order.size(); ++i) {
    Upstream* const upstream = order[i];
    if (i < upstreams_.size() && !wake(*upstream)) {
      if (fallback == Fallback::none)
        order.push_back(upstream);
      continue;
    }
    const Clock::time_point start = Clock::now();
    rpc::CallResult<CompileReply> reply = call(*upstream, passed, is_awaited);
    if (!reply && reply.error().daemon_left && !closed_) // Behind a load balancer, another replica answers.
      reply = call(*upstream, passed, is_awaited);
    if (closed_ && !reply)
      return stopped_reply();
    note(*upstream, reply, start);
    if (!reply)
      continue;
    if (holds_artifact(*reply))
      return std::move(*reply);
    if (reply->status != CompileStatus::rejected)
      reply->error = "at " + upstream->endpoint.url() + ", " + reply->error;
    if (is_fault_of_module(*reply, passed.prefetch))
      return std::move(*reply);
    if (!refusal || refusal->status != CompileStatus::rejected)
      refusal = std::move(*reply);
  }
  if (refusal)
    return std::move(*refusal);
  return {.error = faults(), .reason = std::string(reasons::upstream)};
}

bool Upstreams::wake(Upstream& upstream) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now < upstream.resting_until)
    return false;
  upstream.resting_until = now + upstream.rest; // After a rest, one request finds out whether it is back.
  return true;
}

rpc::CallResult<CompileReply> Upstreams::call(Upstream& upstream, CompileRequest& request,
                                              const std::function<bool()>& is_awaited) {
  const Result<rpc::Remote> remote = rpc::prepare_remote(upstream.endpoint, settings_.security);
  if (!remote)
    return fault("was not called: " + remote.error());
  rpc::Connection connection(*remote);
  const rpc::CallResult<DaemonStatus> greeting = connection.status(settings_.timeout);
  if (!greeting)
    return fault(greeting.error().message);
  rpc::CallResult<> sound = check_for_loop(upstream, greeting->fleet);

  Clock::time_point next_check = Clock::now() + loop_check_interval;
  const auto keep_waiting = [&](bool /*queued*/) {
    if (Clock::now() >= next_check) {
      // Silence here is no fault: the link may be full of the module. The connection has its own pings.
      if (const rpc::CallResult<DaemonStatus> status = connection.status(loop_check_interval))
        sound = check_for_loop(upstream, status->fleet);
      next_check = Clock::now() + loop_check_interval;
    }
    return sound && !closed_ && request.prefetch != is_awaited();
  };
  // A change of priority is passed on by leaving and asking again, which joins the compile under way.
  while (sound && !closed_) {
    request.prefetch = !is_awaited();
    rpc::CallResult<rpc::KeyedReply> answer =
        connection.compile(request, {instance_, LogScope::request(), keep_waiting});
    if (answer)
      return checked(std::move(*answer), request);
    if (!answer.error().abandoned)
      return tl::unexpected(answer.error());
  }
  return fault(sound ? "was left" : sound.error().message);
}

rpc::CallResult<> Upstreams::check_for_loop(Upstream& upstream, const FleetStatus& status) {
  std::vector<std::string> reach{status.instance};
  reach.insert(reach.end(), status.reach.begin(), status.reach.end());
  const bool loops = std::ranges::find(reach, instance_) != reach.end();
  reach.resize(loops ? 0 : std::min(reach.size(), longest_reach));
  const std::lock_guard lock(mutex_);
  upstream.reach = std::move(reach);
  if (loops)
    return fault("leads back to this daemon");
  // It is back, and others need not wait for this compile to find that out.
  upstream.rest = 0s;
  upstream.resting_until = {};
  return {};
}

void Upstreams::note(Upstream& upstream, const rpc::CallResult<CompileReply>& outcome,
                     Clock::time_point start) {
  const std::lock_guard lock(mutex_);
  PeerStatus& status = upstream.status;
  if (outcome) {
    results_ += holds_artifact(*outcome) ? 1 : 0;
    status.fault.clear();
    return;
  }
  ++status.errors;
  if (const std::string now = one_line(outcome.error().message); std::exchange(status.fault, now) != now)
    spdlog::warn("the upstream {} {}", status.address, now);
  // Calls that were under way together have met one fault.
  const int growth = start > std::exchange(upstream.last_failure, Clock::now()) ? 2 : 1;
  upstream.rest = std::clamp(upstream.rest * growth, 1s, longest_rest);
  upstream.resting_until = Clock::now() + upstream.rest;
}

std::string Upstreams::faults() {
  const std::lock_guard lock(mutex_);
  std::string text;
  for (const Upstream& upstream : upstreams_)
    text += (text.empty() ? "the upstream " : "; ") + upstream.status.address + " " + upstream.status.fault;
  return text;
}

void Upstreams::describe(FleetStatus& status) {
  const std::lock_guard lock(mutex_);
  for (const Upstream& upstream : upstreams_) {
    status.upstreams.push_back(upstream.status);
    status.reach.insert(status.reach.end(), upstream.reach.begin(), upstream.reach.end());
  }
  status.upstream_results = results_;
}

} // namespace perch
