// Sends the caller's memory through a small ring of pinned memory. Each chunk is queued as soon as it is
// gathered, so it crosses while the host gathers the next, and is still in the cache when it does.
#pragma once

#include "client/device/session.h"
#include "client/runtime/copy_team.h"

namespace perch {

/// The size of a slot of the ring. A call that moves no more than this is a small one.
std::uint64_t chunk_bytes(const gpu::MemoryLimits& limits);

/// Rounds up to whole cache lines.
inline std::uint64_t staged_size(std::uint64_t bytes) {
  return (bytes + 63) / 64 * 64;
}

class Uploader {
public:
  Uploader(gpu::Session& session, std::uint32_t most_threads)
      : session_(session), most_threads_(most_threads), slot_bytes_(chunk_bytes(session.limits())) {}

  /// Each transfer is announced before `pin`, and may be sent after it.
  void announce(const Transfer& transfer);
  Attempt<> pin();
  std::uint64_t pinned_bytes() const { return total_ > slot_bytes_ ? gpu::ring_slots * slot_bytes_ : total_; }

  /// `first` is the device address that the transfer's pieces count from. `unsure` names a box that may be
  /// unreadable, and is null for any other.
  Attempt<> send(const Transfer& transfer, std::uint64_t first, const char* unsure);

  std::uint64_t bytes_sent() const { return bytes_sent_; }

private:
  Attempt<std::byte*> make_room(std::uint64_t bytes);
  Attempt<> send_chunk(const CopyTeam& team, const Transfer& chunk, std::uint64_t first, const char* unsure);

  gpu::Session& session_;
  std::uint32_t most_threads_;
  std::uint64_t slot_bytes_;
  std::uint64_t total_ = 0;
  std::byte* ring_ = nullptr;
  std::uint64_t slots_closed_ = 0;
  std::uint64_t filled_ = 0; // Of the open slot.
  std::uint64_t bytes_sent_ = 0;
};

} // namespace perch
