// A small host over the real libperch. Anything unexpected throws.
#pragma once

#include "perch/perch.h"
#include "support/files.h"
#include "tests/client/parts/sample.h"

#include <functional>
#include <map>

namespace perch::sample {

using Settings = std::map<std::string, std::string>;

void require(bool condition, const std::string& what);

/// Waits for up to ten seconds.
bool eventually(const std::function<bool()>& holds);

/// One of the simulator's totals.
std::int64_t simulated(const char* total);

/// 0, 1, 2 and so on.
std::vector<double> ramp(std::size_t count);

/// Device or managed memory of the host's own, from the simulator.
class GpuMemory {
public:
  GpuMemory(const std::vector<double>& values, bool managed);
  GpuMemory(const GpuMemory&) = delete;
  ~GpuMemory();

  double* data() const { return data_; }
  std::size_t bytes() const { return count_ * sizeof(double); }
  std::vector<double> read() const;

private:
  double* data_ = nullptr;
  std::size_t count_;
};

struct Host {
  /// By default: the simulator, a new cache directory, and force.
  explicit Host(const Settings& settings = {});
  Host(const Host&) = delete;
  ~Host() { perch_close(client); }

  /// Resolves "factor" alone.
  perch_module_options module_options();
  perch_status try_load(const Artifact& artifact);
  void load(const Artifact& artifact = sample::artifact());
  void submit(const std::string& ir);

  template <typename Function>
  Function* function(const char* name) const {
    perch_function found = nullptr;
    require(perch_lookup(module, name, &found) == PERCH_OK, name);
    return reinterpret_cast<Function*>(found);
  }

  /// Calls `scale` on new arrays, and says whether the answer was right.
  bool scales_right(long n) const;
  bool adds_right(long steps, long rows, long columns, long pitch) const;
  bool chains_right(long n) const; // Needs artifact_with_chain.
  std::string report() const;

  /// These steer the stand-in courier.
  void set_reply(const std::string& bytes) const;
  void hold_courier(bool held) const;
  bool courier_was_asked() const;

  TemporaryFolder cache = TemporaryFolder::create().value();
  perch_client* client = nullptr;
  perch_module* module = nullptr; // The latest.
  double factor = 3;
};

} // namespace perch::sample
