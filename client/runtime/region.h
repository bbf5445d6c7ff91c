// The runtime's state for one region of one loaded artifact.
#pragma once

#include "client/device/program.h"
#include "client/guest/log.h"
#include "client/route/experience.h"
#include "client/route/machine.h"
#include "client/runtime/fallback.h"
#include "client/runtime/shape.h"
#include "client/runtime/small_calls.h"
#include "client/runtime/verify.h"

namespace perch {

enum class DeviceChoice { automatic, cuda, cpu, opencl };
enum class Specialise { automatic, off, eager };

struct Family;

/// How a client's calls are routed.
struct Policy {
  DeviceChoice device = DeviceChoice::automatic;
  bool force = false;
  bool wait_for_device = false;
  bool verify = false;
  bool time_kernels = false;
  bool time_calls = false;
  bool tuning = true; // Variants may take calls.
  Specialise specialise = Specialise::automatic;
  gpu::Drivers drivers;
  gpu::Api api = gpu::Api::cuda; // Of the target that it compiles for. Each region follows its own artifact.
  gpu::MemoryLimits memory;
  Log log;
  std::uint32_t threads = 0;                              // At most, for one call. 0 is no limit.
  std::uint64_t scratch_limit = 1U << 30;                 // Bytes, for one call.
  std::string cache_directory;                            // Where the measured rates are kept.
  std::shared_ptr<std::atomic<std::uint64_t>> mismatches; // One count for all of the client's regions.

  /// Then the CPU route is closed.
  bool names_gpu() const { return device == DeviceChoice::cuda || device == DeviceChoice::opencl; }
};

struct KernelTally {
  std::uint64_t launches = 0;
  Shape last;
};

/// What calls did on the device, those that then fell back included.
struct Tally {
  std::uint64_t runs = 0;
  std::uint64_t parallel_launches = 0; // Those over more than one point.
  std::uint64_t max_threads = 0;       // The most points in one launch.
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_to_host = 0;
  std::uint64_t allocations = 0;
  std::uint64_t graph_launches = 0;
  std::uint64_t replayed_launches = 0;
  std::optional<double> best_kernel_seconds;
  std::vector<KernelTally> kernels;
};

struct History {
  Tally tally;
  std::uint64_t verified = 0;
  std::uint64_t mismatches = 0;
  std::optional<Difference> first_difference;
  std::string last_error;
};

/// Runs of the CPU code.
struct CpuTally {
  std::atomic<std::uint64_t> serial = 0;
  std::atomic<std::uint64_t> threaded = 0;
  std::atomic<std::uint32_t> max_threads = 0; // The most that came to work on one call.
};

/// Of the runs on one route that were timed.
struct RouteTimes {
  std::atomic<std::uint64_t> runs = 0;
  std::atomic<std::uint64_t> nanoseconds = 0;
  std::atomic<std::uint64_t> best_nanoseconds = std::numeric_limits<std::uint64_t>::max();
};

using ReasonCounts = std::array<std::atomic<std::uint64_t>, fallback_names.size()>;

struct abi::Region {
  Region(const Artifact& artifact, const RegionInfo& info, const Policy& policy);

  const RegionInfo& info;
  const Policy& policy;
  gpu::Program program;
  Machine& machine;
  Family* family = nullptr; // Null for a variant.

  // Not under the lock, because a call that stays on the CPU must cost next to nothing.
  SmallCalls small_calls; // More fallbacks for being too small.
  ReasonCounts fallbacks{};
  ReasonCounts detours{}; // Why the CPU code ran, and not the kernels.
  CpuTally cpu;
  ByRoute<RouteTimes> times{};
  std::shared_ptr<Experience> experience = std::make_shared<Experience>(); // Its variants share it.

  History history; // Under lock_state.
};

/// Counts a run of the original nest. Keeps errno, and allocates only to log or to store a detail.
void count_fallback(abi::Region& region, Fallback reason, std::string_view detail = {}) noexcept;

/// Likewise, counts why a run of the CPU code was not on the GPU.
void count_detour(abi::Region& region, const Setback& why) noexcept;

void count_attempt(abi::Region& region, const Tally& tally) noexcept;
void count_verification(abi::Region& region, const std::optional<Difference>& difference);

} // namespace perch
