#include "client/fetch/fetch.h"

#include "cache/store.h"
#include "client/fetch/cache_visit.h"
#include "client/fetch/memo.h"
#include "proto/checked_artifact.h"

namespace perch {
namespace {

/// An artifact from a cache that one client trusts is not for a client of another.
std::string name_in_memo(const DaemonAddress& daemon, const Key& key) {
  return key + daemon.cache_directory + '\0' + daemon.server;
}

Result<std::shared_ptr<const Artifact>> decode_and_remember(const std::string& name, std::string_view bytes,
                                                            Result<Artifact> (*decode)(std::string_view)) {
  return decode(bytes).map([&](Artifact&& decoded) {
    auto artifact = std::make_shared<const Artifact>(std::move(decoded));
    remember(name, artifact, bytes.size());
    return artifact;
  });
}

} // namespace

std::optional<Fetched> fetch_from_memo(const DaemonAddress& daemon, const Key& key) {
  auto artifact = recall(name_in_memo(daemon, key));
  if (!artifact)
    return std::nullopt;
  return Fetched{
      .status = CompileStatus::cached, .artifact = std::move(artifact), .source = "memo", .key = key};
}

std::optional<Fetched> fetch_from_cache(const DaemonAddress& daemon, const Key& key, const Log& log) {
  const auto stored = visit_cache(daemon.cache_directory).and_then([&](const CacheVisit&) {
    return read_cached_artifact(daemon.cache_directory, key);
  });
  if (!stored)
    log.write(LogLevel::warn, stored.error());
  if (!stored || !*stored)
    return std::nullopt;
  auto artifact = decode_and_remember(name_in_memo(daemon, key), **stored, decode_checked_artifact);
  if (!artifact) {
    log.write(LogLevel::warn, artifact.error());
    return std::nullopt;
  }
  return Fetched{
      .status = CompileStatus::cached, .artifact = std::move(*artifact), .source = "cache", .key = key};
}

Fetched fetch_from_reply(const DaemonAddress& daemon, const Key& key, const Result<CompileReply>& reply) {
  if (!reply)
    return {.error = reply.error()};
  if (reply->status != CompileStatus::compiled && reply->status != CompileStatus::cached)
    return {.status = reply->status, .error = reply->error};
  auto artifact = decode_and_remember(name_in_memo(daemon, key), reply->artifact, decode_artifact);
  if (!artifact)
    return {.error = artifact.error()};
  return {reply->status, std::move(*artifact), {}, "daemon", reply->compile_microseconds, key};
}

} // namespace perch
