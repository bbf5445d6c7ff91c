#include "client/runtime/upload.h"

namespace perch {

std::uint64_t chunk_bytes(const gpu::MemoryLimits& limits) {
  // Crossing the bus takes a chunk some 100 µs, which hides the few that it takes to queue it.
  constexpr std::uint64_t most = 2U << 20;
  constexpr std::uint64_t least = 4096;
  return std::clamp(limits.pinned / (2 * gpu::ring_slots) / least * least, least, most);
}

void Uploader::announce(const Transfer& transfer) {
  total_ += staged_size(transfer.staged_bytes());
  slot_bytes_ = std::max(slot_bytes_, staged_size(transfer.element_size));
}

Attempt<> Uploader::pin() {
  if (total_ == 0)
    return {};
  return session_.pin(pinned_bytes()).map([&](std::byte* ring) { ring_ = ring; });
}

Attempt<std::byte*> Uploader::make_room(std::uint64_t bytes) {
  if (filled_ + bytes > slot_bytes_) {
    Attempt<> free = session_.lane().close_slot(slots_closed_++ % gpu::ring_slots);
    if (free && slots_closed_ >= gpu::ring_slots)
      free = session_.lane().wait_for_slot(slots_closed_ % gpu::ring_slots);
    if (!free)
      return fall_back(free.error());
    filled_ = 0;
  }
  return ring_ + slots_closed_ % gpu::ring_slots * slot_bytes_ + std::exchange(filled_, filled_ + bytes);
}

Attempt<> Uploader::send_chunk(const CopyTeam& team, const Transfer& chunk, std::uint64_t first,
                               const char* unsure) {
  const Attempt<std::byte*> staged = make_room(staged_size(chunk.staged_bytes()));
  if (!staged)
    return fall_back(staged.error());
  const Rows rows(chunk);
  if (!unsure)
    team.run(chunk.staged_bytes(), [&](Share share) { gather(rows, *staged, share); });
  else if (!try_gather(rows, *staged))
    return fall_back(Fallback::unreadable, std::string("cannot read all of ") + unsure);

  const std::uint64_t bytes = chunk.piece * chunk.element_size;
  for (std::uint64_t i = 0; i < chunk.pieces; ++i) {
    const std::uint64_t address = first + chunk.piece_start(i) * chunk.element_size;
    if (Attempt<> queued = session_.lane().send(address, *staged + i * bytes, bytes); !queued)
      return queued;
    bytes_sent_ += bytes;
  }
  return {};
}

Attempt<> Uploader::send(const Transfer& transfer, std::uint64_t first, const char* unsure) {
  const CopyTeam team(unsure ? 0 : transfer.staged_bytes(), most_threads_);
  Attempt<> sent;
  for_each_chunk(transfer, slot_bytes_, [&](const Transfer& chunk) {
    sent = send_chunk(team, chunk, first, unsure);
    return sent.has_value();
  });
  return sent;
}

} // namespace perch
