// Passes requests on to other daemons, in the order of the settings.
//
// Each request has a connection of its own, so it finds a restarted upstream at once, and with the
// certificates and the token as they are now.
//
// Daemons that pass requests round in a loop would each wait for the next. So a daemon's status lists every
// instance that it is known to reach, and one that finds itself in its upstream's list does not use that
// upstream. It looks before each request and again while it waits, since at first nobody knows the whole
// loop.
#pragma once

#include "daemon/fleet/miss.h"
#include "daemon/fleet/settings.h"
#include "daemon/rpc/connection.h"

#include <mutex>

namespace perch {

/// Any thread may call any method.
class Upstreams {
public:
  /// Waits end once `closed` is set.
  Upstreams(const std::vector<rpc::Endpoint>& endpoints, UpstreamSettings settings, std::string instance,
            const std::atomic<bool>& closed);

  enum class Fallback { worker, none };

  /// An artifact or a failure that is the module's fault, from the first that gives either. Or else a
  /// refusal, or `unavailable` with what went wrong. An upstream that failed lately is left to rest, unless
  /// there is nothing else to fall back on.
  CompileReply ask(const CompileRequest& request, const std::function<bool()>& is_awaited, Fallback fallback);

  void describe(FleetStatus& status);

private:
  using Clock = std::chrono::steady_clock;

  struct Upstream {
    const rpc::Endpoint endpoint;
    PeerStatus status; // This and what follows are guarded by mutex_.
    std::vector<std::string> reach;
    std::chrono::seconds rest{0};
    Clock::time_point resting_until;
    Clock::time_point last_failure;
  };

  /// False while it rests.
  bool wake(Upstream& upstream);
  rpc::CallResult<CompileReply> call(Upstream& upstream, CompileRequest& request,
                                     const std::function<bool()>& is_awaited);
  rpc::CallResult<> check_for_loop(Upstream& upstream, const FleetStatus& status);
  void note(Upstream& upstream, const rpc::CallResult<CompileReply>& outcome, Clock::time_point start);
  std::string faults();

  const UpstreamSettings settings_;
  const std::string instance_;
  const std::atomic<bool>& closed_;
  std::mutex mutex_;
  std::vector<Upstream> upstreams_;
  std::uint64_t results_ = 0;
};

} // namespace perch
