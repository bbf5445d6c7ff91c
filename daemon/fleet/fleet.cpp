#include "daemon/fleet/fleet.h"

#include "daemon/fleet/replicas.h"
#include "daemon/fleet/upstreams.h"
#include "daemon/service/failure_memory.h"
#include "proto/artifact.h"
#include "proto/reasons.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <random>

namespace perch {
namespace {

struct Plan {
  std::vector<rpc::Endpoint> upstreams;
  std::optional<RedisServer> redis;
  SealKey key;
};

Result<Plan> plan_for(const FleetSettings& settings, const std::string& key_file) {
  Plan plan;
  for (const std::string& address : settings.upstreams.addresses) {
    const Result<rpc::Endpoint> endpoint = rpc::parse_endpoint(address);
    if (!endpoint)
      return failure("upstreams: cannot use " + address + ": " + endpoint.error());
    if (const Result<rpc::Remote> remote = prepare_remote(*endpoint, settings.upstreams.security); !remote)
      return failure("upstreams: " + remote.error());
    plan.upstreams.push_back(*endpoint);
  }
  if (settings.redis.address.empty())
    return plan;

  Result<RedisServer> redis = describe_redis(settings.redis);
  if (!redis)
    return failure(redis.error());
  if (key_file.empty())
    return failure("redis needs key-file, or else whoever can write to Redis could run code in every client");
  const Result<SealKey> key = read_seal_key(key_file);
  if (!key)
    return failure("key-file: " + key.error());
  plan.redis = std::move(*redis);
  plan.key = *key;
  return plan;
}

std::string random_name() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

bool lacked_libdevice(const std::string& artifact) {
  return std::ranges::any_of(decode_artifact(artifact).value_or(Artifact()).remarks,
                             [](const Remark& remark) { return remark.reason == "no libdevice"; });
}

} // namespace

Fleet::Fleet() : instance_(random_name()) {}

Fleet::~Fleet() = default;

Result<> Fleet::check(const FleetSettings& settings, const std::string& key_file) {
  return plan_for(settings, key_file).map([](const Plan&) {});
}

Result<std::unique_ptr<Fleet>> Fleet::create(const FleetSettings& settings, const std::string& key_file,
                                             const WorkerSettings& workers) {
  Result<Plan> plan = plan_for(settings, key_file);
  if (!plan)
    return failure(plan.error());
  auto fleet = std::make_unique<Fleet>();
  if (!plan->upstreams.empty())
    fleet->upstreams_ =
        std::make_unique<Upstreams>(plan->upstreams, settings.upstreams, fleet->instance_, fleet->closed_);
  if (plan->redis)
    fleet->replicas_ = std::make_unique<Replicas>(std::move(*plan->redis), settings.redis, plan->key, workers,
                                                  fleet->instance_, fleet->closed_);
  return fleet;
}

Obtained Fleet::obtain(const Miss& miss) {
  Obtained obtained = has_peers() ? ask_around(miss) : Obtained{miss.compile_here()};
  if (obtained.foreign || obtained.reply.status != CompileStatus::unavailable)
    miss.progress = {};
  return obtained;
}

// Upstreams come before the lease, since one of them may use the same Redis and would wait for it.
Obtained Fleet::ask_around(const Miss& miss) {
  const bool has_worker = access(miss.tools.worker.c_str(), X_OK) == 0;
  if (upstreams_ && !std::exchange(miss.progress.asked_upstreams, true)) {
    CompileReply reply = ask_upstreams(miss, has_worker);
    const bool as_good_as_here = holds_artifact(reply)
                                     ? miss.tools.libdevice.empty() || !lacked_libdevice(reply.artifact)
                                     : is_fault_of_module(reply, /*idle=*/!miss.is_awaited());
    if (!has_worker || as_good_as_here || closed_)
      return {std::move(reply), true};
  }
  return {replicas_ && has_worker ? replicas_->obtain(miss) : miss.compile_here()};
}

// Which tunings matter is known only from an artifact. They then travel in the options, where they give
// another key: the upstream caches that like any other, and stores no tuning that would affect its other
// callers.
CompileReply Fleet::ask_upstreams(const Miss& miss, bool has_worker) {
  if (const std::string& libdevice = miss.request.options.libdevice;
      !libdevice.empty() && libdevice != "none")
    return {
        .status = CompileStatus::rejected,
        .error =
            "this machine has no perch-worker, and an upstream uses only its own libdevice; do not name one",
        .reason = std::string(reasons::bad_request)};
  const auto fallback = has_worker ? Upstreams::Fallback::worker : Upstreams::Fallback::none;
  CompileReply plain = upstreams_->ask(miss.request, miss.is_awaited, fallback);
  std::vector<Tuning> tunings = tunings_for(miss, plain.artifact);
  if (tunings.empty())
    return plain;

  CompileRequest request = miss.request;
  request.options.tunings = encode(TuningChange{.store = std::move(tunings)});
  CompileReply tuned = upstreams_->ask(request, miss.is_awaited, fallback);
  // A variant that crashes the worker must not cost the module its artifact.
  return tuned.status == CompileStatus::failed ? plain : tuned;
}

FleetStatus Fleet::status() {
  FleetStatus status{.instance = instance_};
  if (upstreams_)
    upstreams_->describe(status);
  if (replicas_)
    replicas_->describe(status);
  return status;
}

} // namespace perch
