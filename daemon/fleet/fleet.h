// What the service does on a miss: it asks its upstreams, or else the other replicas, or else a worker.
#pragma once

#include "daemon/fleet/miss.h"
#include "daemon/fleet/settings.h"
#include "proto/fleet_status.h"

#include <memory>

namespace perch {

class Replicas;
class Upstreams;

struct Obtained {
  CompileReply reply;
  bool foreign = false; // Tools other than this daemon's made it.
};

/// Any thread may call any method.
class Fleet {
public:
  /// Refuses whatever is unsafe and was not asked for, and any file that is unfit. Sends nothing.
  static Result<> check(const FleetSettings& settings, const std::string& key_file);

  /// Works alone.
  Fleet();

  /// A peer that is down is no failure.
  static Result<std::unique_ptr<Fleet>> create(const FleetSettings& settings, const std::string& key_file,
                                               const WorkerSettings& workers);
  ~Fleet();

  /// Waits for other machines only the first time that a miss comes. An artifact has the miss's tunings.
  Obtained obtain(const Miss& miss);

  bool has_peers() const { return upstreams_ || replicas_; }

  /// Ends every wait for another machine.
  void close() { closed_ = true; }

  FleetStatus status();

private:
  Obtained ask_around(const Miss& miss);
  CompileReply ask_upstreams(const Miss& miss, bool has_worker);

  const std::string instance_;
  std::atomic<bool> closed_ = false;
  std::unique_ptr<Upstreams> upstreams_; // Either may be null.
  std::unique_ptr<Replicas> replicas_;
};

} // namespace perch
