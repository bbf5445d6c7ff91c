#pragma once

#include "cache/writer.h"
#include "daemon/fleet/fleet.h"
#include "daemon/service/job.h"
#include "daemon/service/thread_pool.h"
#include "daemon/service/tool_search.h"
#include "proto/control.h"
#include "support/descriptor.h"

#include <variant>

namespace perch {

struct Submission {
  Key key; // Of the request, as the daemon computed it.
  CompileRequest request;
  std::uint64_t bytes = 0; // Its size when encoded.
  Client client;
  std::string id; // For the log.
};

/// Stands for a request that waits for its reply.
struct Ticket {
  Key key;
  std::uint64_t number = 0;
};

/// The service is draining or has closed, and did not take the request.
struct Exiting {};

using Admission = std::variant<CompileReply, Ticket, Exiting>;

/// Answers requests from the cache, or through a queue of workers. Any thread may call any method.
///
/// A hit is served on the caller's thread. A miss becomes a job, or joins the one that its key has. A job has
/// a thread only while it is started, and a waiting request never has one.
class Service {
public:
  Service(const std::string& cache_directory, WorkerSettings workers, unsigned jobs,
          const QueueLimits& limits = {}, std::unique_ptr<Fleet> fleet = std::make_unique<Fleet>());
  ~Service();

  /// As compute_key, but quicker for a request that has come lately.
  Key key_of(const CompileRequest& request);

  /// Waits for no compile and no store. With a ticket, `on_reply` is called once, perhaps before this
  /// returns.
  Admission submit(Submission submission, ReplyHandler on_reply);

  /// Says that the request's caller has gone. Its compile stays, and is stored. It may have ended already.
  void withdraw(const Ticket& ticket);

  /// Blocks until the artifacts that hold those nests are renewed. No value if the service is exiting.
  std::optional<TuningReply> change_tunings(const TuningChange& change, const Caller& caller,
                                            const std::string& id);

  DaemonStatus status();
  CacheWriter& cache() { return cache_; }

  /// Takes no more requests, and closes once the compiles that have started or are awaited have been stored.
  void drain();

  /// Ends the compiles under way, and takes no more.
  void close();

  /// Closes only if no request has been in progress for that long.
  void close_if_idle(std::chrono::milliseconds time);

  /// Gives memory back to the system, once after each spell of work. Call it a few times a second.
  void trim_if_idle();

  /// `observer` is called once, under the service's lock, when it stops taking requests. It may be null.
  void on_exiting(std::function<void()> observer);

  bool is_draining() const { return exiting_ && !closed_; }
  bool is_closed() const { return closed_; }

  /// Becomes readable on closing.
  int closing_event() const { return closing_event_.get(); }

private:
  using Clock = Turns::Clock;

  // The methods that end in _locked need mutex_.

  // admission.cpp
  std::optional<CompileReply> answer_at_once(const Submission& submission);
  Admission join_locked(Job& job, const Submission& submission, ReplyHandler on_reply);
  Admission enqueue_locked(Submission& submission, ReplyHandler on_reply);
  Ticket add_waiter_locked(Job& job, Priority priority, ReplyHandler on_reply);

  // jobs.cpp
  void advance_locked();
  void run(Job& job);
  CompileReply compile_in_turn(Job& job, const Tools& tools, const std::vector<Tuning>& tunings);
  std::unique_ptr<Job> finish_locked(Job& job, CompileReply reply);

  // parts.cpp
  /// Takes a worker's messages from its output, and returns the answers. distrust.h explains `scope`.
  std::string serve_parts(std::string& output, const Provenance& tools, const std::string& scope);

  // retune.cpp
  CompileReply compile_with(Job& job, const Tools& tools, const std::vector<Tuning>& tunings);
  CompileReply compile_and_store(Job& job, const Tools& tools);
  TuningReply apply(const TuningChange& change, const Caller& caller, const std::string& id);
  /// The encoded artifact, as a new generation if its tunings have changed.
  std::optional<std::string> renew(const Key& key, const Caller& caller, const std::string& id);

  // service.cpp
  bool is_idle_locked(std::chrono::milliseconds time) const;
  void refuse_requests_locked();
  void close_locked();

  CacheWriter cache_;
  const WorkerSettings workers_;
  const QueueLimits limits_;
  const std::unique_ptr<Fleet> fleet_; // Outlives the jobs, which hold its leases.
  ToolSearch tool_search_{workers_};
  Recent<std::pair<CompileOptions, Key>> recent_keys_{4 << 20}; // By module.
  const Clock::time_point started_ = Clock::now();
  const Descriptor closing_event_;
  std::atomic<bool> exiting_ = false; // Both are set under mutex_.
  std::atomic<bool> closed_ = false;
  std::atomic<std::uint64_t> parts_reused_ = 0;
  std::atomic<std::uint64_t> parts_compiled_ = 0;
  std::mutex changing_; // Held for the whole of a change of tunings, and taken before mutex_.

  std::mutex mutex_; // Guards all that follows. It is never held while the cache is read or written.
  Turns turns_;
  std::map<const Turns::Claim*, std::unique_ptr<Job>> jobs_;
  std::map<Key, Job*> in_flight_; // Those that are not renewals.
  std::uint64_t jobs_ended_ = 0;
  std::uint64_t tickets_ = 0;
  unsigned changes_under_way_ = 0;
  Clock::time_point last_busy_ = started_;
  Clock::time_point last_trimmed_;
  std::function<void()> exit_observer_;
  DaemonStatus status_;

  ThreadPool runners_; // Last, since its threads use all the rest.
};

} // namespace perch
