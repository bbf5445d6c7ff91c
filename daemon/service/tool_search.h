#pragma once

#include "daemon/service/worker.h"

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

namespace perch {

struct FoundTools {
  Tools paths;
  Provenance provenance;
};

/// A search takes dozens of system calls, which is more than all the rest of a hit. So requests share one for
/// a few milliseconds: less time than a client needs to start its courier. Any thread may call it.
class ToolSearch {
public:
  explicit ToolSearch(const WorkerSettings& settings) : settings_(settings) {}

  std::shared_ptr<const FoundTools> find(const CompileOptions& options);

private:
  const WorkerSettings& settings_;
  std::mutex mutex_; // Guards all that follows.
  std::chrono::steady_clock::time_point expiry_;
  std::map<std::tuple<std::string, bool, bool>, std::shared_ptr<const FoundTools>> recent_;
};

} // namespace perch
