// The rates that a process routes by. Any thread may call anything here.
#pragma once

#include "client/route/rates_file.h"

#include <atomic>
#include <list>

namespace perch {

class Machine {
public:
  Machine(std::string directory, std::string device_path);

  const std::string directory; // The cache's.
  const std::string device_path;

  /// Set by whoever sets out to measure that part, which is tried once in a process.
  std::atomic<bool> cpu_claimed = false;
  std::atomic<bool> gpu_claimed = false;

  /// Takes no lock. The answer lasts as long as the process, and never changes.
  const KnownRates& known() const { return *known_.load(std::memory_order_acquire); }
  const Rates& rates() const { return known().rates; }

  /// Each takes effect at once, and is stored for later processes.
  void update(const CpuRates& rates);
  void update(const std::string& gpu_name, const GpuRates& rates);

private:
  void publish(const auto& change);

  std::list<KnownRates> history_; // Under lock_state.
  std::atomic<const KnownRates*> known_;
};

/// One for each pair, for the life of the process. The first call reads the stored rates.
Machine& find_machine(const std::string& directory, const std::string& device_path);

} // namespace perch
