// Decides which compiles the queue holds, and which gets a worker next. docs/limits.md gives the rules.
//
// A compile that nobody has ever awaited runs in the idle class. A process cannot leave that class without
// privilege, so its worker is ended and started again when somebody begins to await its key. It is ended too
// when an awaited request finds no free slot, which keeps the number of workers, and their memory, bounded.
// Any other worker gives way only once, or hosts that come and go could restart it for ever.
#pragma once

#include "daemon/service/caller.h"
#include "daemon/service/limits.h"
#include "proto/control.h"

#include <atomic>
#include <map>
#include <vector>

namespace perch {

/// Most urgent first.
enum class Priority { awaited, prefetch, abandoned };

/// Callers take turns with each other, and so do the clients of one caller.
struct Client {
  Caller caller;
  std::string label; // The caller's own word for one of its builds or programs.
};

/// Only bookkeeping: it has no lock, thread or clock of its own.
class Turns {
  struct Account;

public:
  using Clock = std::chrono::steady_clock;

  /// After this long in the queue, an abandoned compile takes turns with the prefetches.
  static constexpr std::chrono::seconds longest_neglect{30};

  /// One compile's place in the queue. Whoever runs it may read the public members without a lock.
  class Claim {
  public:
    std::atomic<Priority> priority = Priority::awaited;
    std::atomic<bool> cancel = false; // It is to give up with `unavailable`, and will be started again.
    bool idle = false;                // Its worker is to be in the idle class.

  private:
    friend class Turns;
    enum class State { waiting, on_errand, running };
    State state_ = State::waiting;
    Account* caller_ = nullptr;
    Account* client_ = nullptr;
    std::uint64_t bytes_ = 0;
    Clock::time_point arrived_;
    bool errand_due_ = false;
    bool was_awaited_ = false;
    bool gave_way_ = false;
  };

  Turns(unsigned slots, const QueueLimits& limits) : slots_(slots), limits_(limits) {}

  /// From now on each new claim is first started without a slot, to ask other machines for its result.
  void allow_errands(std::size_t count = most_errands) { errands_ = std::min(count, most_errands); }

  /// A waiting claim that had less right to the room than a new one.
  struct Displaced {
    Claim* claim;
    std::string limit;
  };

  /// Adds the claim, or fails with the limit that forbids it. The caller must remove those that it displaces.
  Result<std::vector<Displaced>> admit(Claim& claim, const Client& client, std::uint64_t bytes,
                                       Clock::time_point now);

  /// Adds it whatever the limits.
  void insert(Claim& claim, const Client& client, std::uint64_t bytes, Clock::time_point now);

  /// Another request wants the same result. The claim becomes that client's if it would be served sooner so.
  void join(Claim& claim, const Client& client, Priority priority);

  /// The claims that are to be started now. It cancels those that must give way. Call it after every change.
  std::vector<Claim*> start(Clock::time_point now);

  /// Whether a started claim has a slot, or can have one now. If not, it is cancelled.
  bool take_slot(Claim& claim);

  /// For a claim that has given up because it was cancelled.
  void requeue(Claim& claim);

  void remove(Claim& claim);

  /// From now on, whatever has started is left to finish.
  void stop_preempting() { preempts_ = false; }

  /// Oldest first.
  std::vector<Claim*> waiting() const;

  /// Fills in the fields about the queue.
  void describe(DaemonStatus& status) const;

private:
  struct Account {
    std::uint64_t claims = 0;
    std::uint64_t bytes = 0;
    std::uint64_t running = 0;
    std::uint64_t last_turn = 0;
  };
  using Measure = std::uint64_t Account::*;

  void open_accounts(Claim& claim, const Client& client);
  void close_empty_accounts();
  void charge(const Claim& claim, int sign);
  void set_state(Claim& claim, Claim::State state);
  void seat(Claim& claim);
  Claim* next(Clock::time_point now, bool for_errand) const;
  void preempt_for_awaited();
  Result<> make_room(const Claim& claim, const Caller& caller, std::vector<Displaced>& displaced);
  Claim* least_deserving(const Claim& newcomer, Measure measure, const Account* within,
                         const std::vector<Displaced>& displaced) const;

  const std::size_t slots_;
  const QueueLimits limits_;
  std::size_t errands_ = 0;
  bool preempts_ = true;
  std::vector<Claim*> claims_; // Oldest first.
  Account total_;
  std::map<std::string, Account> callers_;
  std::map<std::pair<std::string, std::string>, Account> clients_;
  std::uint64_t turn_ = 0;
  std::uint64_t preempted_ = 0;
};

} // namespace perch
