// Runs one call on the device: mirrors its arrays, queues its kernels and brings back the results.
#pragma once

#include "client/runtime/mirror.h"
#include "client/runtime/region.h"
#include "client/runtime/residence.h"

namespace perch {

struct OffloadOptions {
  bool in_place = true; // Kept memory is used where it is. Otherwise it is brought back first.
  bool timed = false;   // The kernels run with nothing between them, so that their time is exact.
};

/// In seconds.
struct CallTimes {
  double total = 0;
  double setup = 0;              // The part that went on what later calls find ready.
  std::optional<double> kernels; // From the first's start to the last's end. Only for a large or timed call.
};

/// Belongs to one thread. After a step fails, it may only be destroyed. Only `commit` writes the caller's
/// memory, but for what is kept on the device.
class Offload {
public:
  Offload(abi::Region& region, abi::Array* arrays, OffloadOptions options = {});
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  ~Offload();

  /// Fills in the arrays' device addresses and strides. In a large call with several kernels, each array is
  /// sent only when a launch needs it, while the earlier kernels run.
  Attempt<> send();
  std::uint64_t multiprocessors() const { return region_.program.device.multiprocessors; }

  /// With no `blocks`, the launch is shaped to fit the extents.
  Attempt<> launch(std::uint64_t kernel, const std::int64_t* extents, const std::int64_t* blocks,
                   const std::uint64_t* arguments);

  /// Waits until the device has delivered all results. One of the next two follows; `keep_results` only if
  /// nothing is resident.
  Attempt<> receive();
  void commit() noexcept;
  std::vector<Delivery> keep_results();

  CallTimes times() const;

private:
  Attempt<> plan();
  Attempt<> allocate();
  Attempt<> send_kept_memory();
  Attempt<> send_arrays(const auto& wanted);
  Attempt<> receive_arrays(const auto& wanted);
  Attempt<> before_first_launch();
  Attempt<> hear_alarm();
  std::span<const std::uint64_t> find_buffers(const KernelInfo& kernel);

  abi::Region& region_;
  abi::Array* arrays_;
  const OffloadOptions options_;
  const Clock::time_point start_ = Clock::now();
  std::vector<Mirror> mirrors_;
  std::vector<std::uint64_t> buffers_; // Of the latest launch.
  bool overlaps_ = false;
  bool clocked_ = false;
  bool launched_ = false;
  std::optional<double> kernel_seconds_;
  double keeping_seconds_ = 0;
  Tally tally_;

  // The session waits for the device when it goes, so what the device uses comes before it.
  std::unique_ptr<std::byte[]> unpinned_results_;
  Residence residence_;
  gpu::Session session_;
  Uploader uploader_{session_, region_.policy.threads};
};

} // namespace perch
