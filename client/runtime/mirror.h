// One array of a call on the device, and the copies that fill it and bring back its results.
#pragma once

#include "client/runtime/copy.h"
#include "client/runtime/kept.h"
#include "client/runtime/upload.h"

namespace perch {

struct Mirror {
  std::uint32_t index; // In RegionInfo::arrays.
  abi::Array& array;
  ArrayView view;
  const KeptRange* home; // Where a resident array is. Then nothing of it crosses here.
  DeviceLayout layout;
  bool in_place = false; // Kernels work in `home` itself, and not in a compact copy of it.
  Transfer sent;
  Transfer written;
  std::optional<Rows> written_rows; // If results cross.

  std::uint64_t first = 0; // The device addresses of the first held element and of its mask byte.
  std::uint64_t first_mark = 0;
  std::byte* results = nullptr; // Where they wait on the host: the values, then the mask.
  bool results_pinned = false;
  bool is_sent = false; // Queued, like the next.
  bool is_received = false;

  std::uint64_t result_bytes() const;
  std::byte* marks() const { return results + staged_size(written.staged_bytes()); }
};

/// Sets the array's device strides. Nothing if it is too large for any device.
std::optional<Mirror> plan_mirror(const RegionInfo& region, abi::Array* arrays, std::uint32_t index,
                                  const KeptRange* home);

/// Sets the array's device addresses. Its home must have its image.
Attempt<> allocate(gpu::Session& session, Mirror& mirror);

/// Sets `results`, which must all wait on the host at once. Those that the limit on pinned memory has no room
/// for wait in `overflow`, to which the driver copies through buffers of its own.
Attempt<> stage_results(gpu::Session& session, const Uploader& uploader, std::span<Mirror> mirrors,
                        std::unique_ptr<std::byte[]>& overflow);

/// Queues the uploads that give the array and its mask their first values.
Attempt<> send(gpu::Session& session, Uploader& uploader, const Mirror& mirror);

/// For a resident array that is not used in place: queues the copy from its home, or the one back.
Attempt<> copy_in(gpu::Session& session, const Mirror& mirror);
Attempt<> copy_out(gpu::Session& session, const Mirror& mirror);

/// Queues the downloads into `results`, and adds their size to `bytes`.
Attempt<> receive(gpu::Session& session, const Mirror& mirror, std::uint64_t& bytes);

/// Writes the results to the caller's memory.
void commit(const Mirror& mirror, std::uint32_t most_threads) noexcept;

} // namespace perch
