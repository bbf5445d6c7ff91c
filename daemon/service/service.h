#pragma once

#include "cache/writer.h"
#include "daemon/service/limits.h"
#include "daemon/service/turns.h"
#include "daemon/service/worker.h"
#include "proto/control.h"
#include "support/descriptor.h"

#include <future>
#include <map>

namespace perch {

/// Answers requests from the cache, or through a queue of workers. Any thread may call any method.
///
/// The first request for a key does the work on its own thread, and later ones wait for its reply. Nothing
/// here knows whether a caller is still listening, so a compile that was asked for is always stored.
class Service {
public:
  Service(const std::string& cache_directory, WorkerSettings workers, unsigned jobs);

  /// Blocks until there is a reply. No value if the service had closed, and so never took the request.
  std::optional<CompileReply> compile(const Key& key, const CompileRequest& request);

  /// Blocks until the artifacts that hold those nests are renewed. No value if the service had closed.
  std::optional<TuningReply> change_tunings(const TuningChange& change);

  DaemonStatus status();
  CacheWriter& cache() { return cache_; }

  /// Ends the compiles under way, and takes no more.
  void close();

  /// Closes only if no request has been in progress for that long.
  void close_if_idle(std::chrono::milliseconds time);

  bool is_closed() const { return closed_; }

  /// Becomes readable on closing.
  int closing_event() const { return closing_event_.get(); }

private:
  using Clock = std::chrono::steady_clock;

  struct InFlight {
    std::shared_future<CompileReply> reply;
    Turns::Claim* claim;
  };

  CompileReply answer(const Key& key, const CompileRequest& request, Turns::Claim& claim);
  CompileReply compile_and_store(const Key& key, const CompileRequest& request, const Tools& tools,
                                 Turns::Claim& claim);
  CompileReply compile_in_turn(const Tools& tools, const CompileRequest& request,
                               const std::vector<Tuning>& tunings, Turns::Claim& claim);
  /// Takes a worker's messages from its output, and returns the answers.
  std::string serve_parts(std::string& output, const Provenance& tools);
  TuningReply apply(const TuningChange& change);
  /// The encoded artifact, as a new generation if its tunings have changed.
  std::optional<std::string> renew(const Key& key);
  void count(CompileStatus status);
  void close_locked();

  CacheWriter cache_;
  const WorkerSettings workers_;
  Turns turns_; // Its lock is taken after mutex_.
  const Clock::time_point started_ = Clock::now();
  const Descriptor closing_event_;
  std::atomic<bool> closed_ = false; // Set under mutex_.
  std::atomic<std::uint64_t> parts_reused_ = 0;
  std::atomic<std::uint64_t> parts_compiled_ = 0;
  std::mutex changing_; // Held for the whole of a change of tunings, and taken before mutex_.

  std::mutex mutex_; // Guards all that follows.
  std::map<Key, InFlight> in_flight_;
  unsigned changes_under_way_ = 0;
  Clock::time_point last_busy_ = started_;
  DaemonStatus status_;
};

} // namespace perch
