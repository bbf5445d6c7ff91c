// Where an artifact comes from: this process's memo, then the cache, then the daemon's reply.
#pragma once

#include "cache/key.h"
#include "client/courier/courier.h"
#include "client/guest/log.h"
#include "proto/artifact.h"

#include <memory>
#include <optional>

namespace perch {

struct Fetched {
  CompileStatus status = CompileStatus::unavailable;
  std::shared_ptr<const Artifact> artifact; // Set when compiled or cached.
  std::string error;                        // Set otherwise.
  const char* source = "";                  // "memo", "cache", "daemon" or "bytes".
  std::uint64_t compile_microseconds = 0;   // Known only if the daemon answered.
  std::string key;                          // Empty for bytes.
};

std::optional<Fetched> fetch_from_memo(const DaemonAddress& daemon, const Key& key);

/// Whatever is wrong with the cache is a miss: the daemon replaces a damaged entry.
std::optional<Fetched> fetch_from_cache(const DaemonAddress& daemon, const Key& key, const Log& log);

Fetched fetch_from_reply(const DaemonAddress& daemon, const Key& key, const Result<CompileReply>& reply);

} // namespace perch
