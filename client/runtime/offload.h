// Runs one call on the device: mirrors its arrays, queues its kernels and brings back the results.
#pragma once

#include "client/cuda/session.h"
#include "client/runtime/copy.h"
#include "client/runtime/region.h"

namespace perch {

/// Belongs to one thread. After a step fails, it may only be destroyed. Only `commit` writes the caller's
/// memory.
class Offload {
public:
  Offload(abi::Region& region, abi::Array* arrays);
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  ~Offload() { count_attempt(region_, tally_); }

  /// Fills in the arrays' device addresses and strides.
  Attempt<> send();
  std::uint64_t multiprocessors() const { return region_.program.device.multiprocessors; }

  /// With no `blocks`, the launch is shaped to fit the extents.
  Attempt<> launch(std::uint64_t kernel, const std::int64_t* extents, const std::int64_t* blocks,
                   const std::uint64_t* arguments);

  /// Waits until all results are in the staging buffer. One of the next two follows.
  Attempt<> receive();
  void commit() noexcept;
  std::vector<Delivery> keep_results();

private:
  /// One array's copy on the device.
  struct Mirror {
    abi::Array& array;
    ArrayView view;
    DeviceLayout layout;
    Transfer sent;
    Transfer written;
    Rows written_rows;
    std::uint64_t first = 0; // The device addresses of the first held element and of its mask byte.
    std::uint64_t first_mark = 0;
    std::uint64_t sent_at = 0; // Offsets in the staging buffer.
    std::uint64_t written_at = 0;
    std::uint64_t mask_at = 0;
  };

  Attempt<std::uint64_t> plan();
  Attempt<> allocate(Mirror& mirror);
  Attempt<> send(const Mirror& mirror);
  Attempt<> receive(const Transfer& transfer, std::uint64_t first, std::uint64_t size,
                    std::uint64_t staged_at);

  abi::Region& region_;
  abi::Array* arrays_;
  std::vector<Mirror> mirrors_;
  Tally tally_;
  cuda::Session session_;
};

} // namespace perch
