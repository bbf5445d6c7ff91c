// What replicas keep in Redis. Each name has an entry, and at times a lease:
//
//   NAME         sealed bytes
//   NAME:lease   "OWNER awaited" or "OWNER unawaited", which expires unless its owner keeps renewing it
//
// Each step is one Lua script, so no replica can take a lease between another's publishing and releasing. A
// lease only saves work. Nothing goes wrong if two replicas both believe that they hold it.
#pragma once

#include "daemon/fleet/redis.h"

#include <functional>
#include <list>

namespace perch {

/// Any thread may call any method.
class Leases {
public:
  /// One miss's bid for a name.
  class Bid;

  Leases(Redis& redis, std::string instance, std::chrono::milliseconds term);

  /// Releases the leases of the last bids, all of which must have ended.
  ~Leases();

  std::chrono::milliseconds term() const { return term_; }

private:
  void tend();
  void renew(std::unique_lock<std::mutex>& lock);

  Redis& redis_;
  const std::string instance_;
  const std::chrono::milliseconds term_;
  std::mutex mutex_; // Guards all that follows.
  std::condition_variable wake_;
  std::list<const Bid*> held_;
  std::vector<std::pair<std::string, std::string>> dropped_; // Leases to release, and their owners.
  std::uint64_t bids_ = 0;
  bool stopping_ = false;
  std::thread tender_;
};

class Leases::Bid {
public:
  struct Answer {
    enum class Kind { entry, leased, held, down };
    Kind kind = Kind::down;
    std::string value; // The entry, or the other replica's lease.

    bool is_unawaited() const { return kind == Kind::held && value.ends_with(" unawaited"); }
  };

  Bid(Leases& leases, std::string name, std::function<bool()> is_awaited);
  Bid(const Bid&) = delete;
  Bid& operator=(const Bid&) = delete;

  /// Has the lease released in the background, if it is still this bid's.
  ~Bid();

  const std::string& name() const { return name_; }

  /// Gives the entry, unless it has been given already. Or else takes the lease, if it is free or its value
  /// is `take_over`, and keeps it renewed.
  Answer ask(std::string_view take_over = {});

  enum class When { always, still_held };

  /// Writes the entry and releases the lease. An `expiry` of zero means never.
  bool publish(std::string_view entry, std::chrono::milliseconds expiry, When when);

private:
  friend class Leases;
  std::string lease_value() const;

  Leases& leases_;
  const std::string name_;
  const std::string lease_name_ = name_ + ":lease";
  const std::function<bool()> is_awaited_;
  std::string owner_;
  std::string seen_; // How the entry that was last given starts.
  std::optional<std::list<const Bid*>::iterator> place_;
};

} // namespace perch
