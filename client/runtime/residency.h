// What kept memory means for a call that runs, or may run, on the CPU.
//
// No CPU code of an artifact's touches the caller's memory without one of these first: `hand_to_cpu` for the
// CPU route, `peek` for early loads, and `touch` for the original nest and for all code outside regions.
#pragma once

#include "client/runtime/kept.h"

namespace perch {

/// Whether any memory is kept. While none is, nothing here needs to be called.
inline bool keeping() {
  return std::atomic_ref(kept_count).load(std::memory_order_relaxed) != 0;
}

/// The hulls of an array in the caller's memory. Each may be empty.
Hull held_bytes(const ArrayView& array);
Hull written_bytes(const ArrayView& array);
Hull needed_bytes(const ArrayView& array); // The held ones, unless the call overwrites them all unread.

bool meets_kept(const RegionInfo& region, const abi::Array* arrays);

/// The bytes that a call would move. It allocates nothing, and locks only if memory is kept.
struct Crossing {
  double to_device = 0; // On the GPU route, for arrays that are not kept: those cross once for many calls.
  double to_host = 0;
  double before_cpu = 0;  // On any other route, kept bytes that the host lacks.
  bool needs_gpu = false; // An array is in device memory.
};
Crossing crossing(const RegionInfo& region, const abi::Array* arrays);

/// Makes the host's copy of an array right, and notes that it may be written. Needs the turn.
Attempt<> settle_on_host(const ArrayView& array);

/// Before the CPU route runs a call. After a no, the call must go to the original nest.
bool hand_to_cpu(const RegionInfo& region, const abi::Array* arrays) noexcept;

/// Before a call whose arrays are known goes to the original nest, so that its `touch` need not bring back
/// other memory. `why` is for the message, should the original be unable to run. True if it is sure to run.
bool hand_to_original(const RegionInfo& region, const abi::Array* arrays, const Setback& why) noexcept;

/// This thread's call has written memory that has no other copy, so the original must not run after it.
void forbid_original() noexcept;

/// At the start of a region: drops what the calls above noted for an earlier one's original.
void forget_verdict() noexcept;

/// abi::Runtime's entries.
std::uint64_t peek(void* to, const void* from, std::uint64_t bytes) noexcept;
std::uint64_t touch(abi::Touch how, const void* const* pointers, std::uint64_t count,
                    std::uint64_t bytes) noexcept;

} // namespace perch
