// The ranges of memory that the host has asked to keep on a device. They belong to the process, as memory
// does, and not to a client.
#pragma once

#include "client/device/device.h"
#include "client/runtime/region.h"
#include "client/runtime/whereabouts.h"

namespace perch {

struct KeptRange {
  Hull bytes;
  gpu::Owner owner;
  gpu::Program& copier; // Prepared, on the range's device.
  gpu::MemoryLimits limits;

  // These two are for the host's own memory alone. Other kinds have one copy, which is always the newest.
  Whereabouts whereabouts{bytes};
  gpu::Blocks image; // The copy on the device, from the first call that uses it.

  gpu::Device& device() const { return copier.device; }

  /// An image starts this far into its block, so that each byte is aligned as it is on the host.
  std::uint64_t lead() const { return bytes.begin % 256; }
  std::uint64_t on_device(std::uintptr_t address) const {
    return owner == gpu::Owner::host ? image.front().address + lead() + (address - bytes.begin) : address;
  }
};

/// How many ranges there are. It is accessed atomically, but is a plain word because generated code reads it.
extern constinit std::uint64_t kept_count;

/// The right to move kept data. One thread has it at a time, for as long as a whole call.
[[nodiscard]] Turnstile::Turn take_turn();

/// The first range that meets the bytes, or null. Using it takes the turn or lock_state; changing it takes
/// both, so that a forked child finds it whole.
KeptRange* find_kept(Hull bytes);

/// Stops, and answers false, when `visit` does.
bool for_each_kept(Hull bytes, const auto& visit) {
  for (; KeptRange* const range = find_kept(bytes); bytes.begin = range->bytes.end)
    if (!visit(*range))
      return false;
  return true;
}

/// "the kept memory at 0x7f0000001000"
std::string name_of(const KeptRange& range);

/// "transfer failed: copying from the device: …"
std::string describe(const Setback& setback);

/// Fails unless calls can use the bytes, whose first has these facts.
Result<> check_kind(const gpu::PointerFacts& facts, Hull bytes);

/// Makes the bytes of a range right for the CPU to read, or says why they are not. Needs the turn.
Attempt<> bring_back(KeptRange& range, Hull bytes);

/// Notes that the CPU may write bytes that have been brought back. Needs the turn.
void expect_host_writes(KeptRange& range, Hull bytes);

/// Copies bytes of a range from its device. Needs the turn.
Attempt<> read_from_device(const KeptRange& range, Hull bytes, void* to);

// What the C API does. Each takes the turn itself.

enum class KeepError { invalid, unavailable, lost };
struct KeepFailure {
  KeepError kind;
  std::string message;
};

/// False if it is the host's own memory and there is no GPU to keep it on, which is not an error.
tl::expected<bool, KeepFailure> keep(const Policy& policy, bool gpu_wanted, Hull bytes);
void note_changed(Hull bytes);
Result<> fetch_kept(Hull bytes);

/// Brings back the range that starts there, if any, and forgets it even if that fails.
tl::expected<void, KeepFailure> unkeep(std::uintptr_t address);

/// Records that a call has not done its work. The first such message stands until it is taken.
void record_failure(std::string_view message) noexcept;
std::optional<std::string> take_failure();

/// Code from before ABI version 2 touches memory without asking. False if a range is kept already; otherwise
/// none will be.
bool admit_unaware_code();

} // namespace perch
