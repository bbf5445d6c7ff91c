#include "client/runtime/mirror.h"

#include "client/runtime/device_copy.h"

#include <sys/mman.h>

namespace perch {
namespace {

Attempt<> receive_pieces(gpu::Session& session, const Transfer& transfer, std::uint64_t first,
                         std::uint64_t size, std::byte* staged, std::uint64_t& total) {
  const std::uint64_t bytes = transfer.piece * size;
  for (std::uint64_t i = 0; i < transfer.pieces; ++i) {
    if (Attempt<> queued =
            session.lane().receive(staged + i * bytes, first + transfer.piece_start(i) * size, bytes);
        !queued)
      return queued;
    total += bytes;
  }
  return {};
}

Attempt<> copy_within_device(gpu::Session& session, const Mirror& mirror, const Transfer& box,
                             bool to_mirror) {
  if (!mirror.home || mirror.in_place || box.pieces == 0)
    return {};
  return copy_on_device(session, mirror.home->copier,
                        {.box = box,
                         .home = mirror.home->on_device(box.host),
                         .mirror = mirror.first,
                         .to_mirror = to_mirror,
                         .mask = to_mirror ? 0 : mirror.first_mark});
}

/// Faulting in small pages would take longer than the copy into them.
std::unique_ptr<std::byte[]> new_large_buffer(std::uint64_t bytes) {
  constexpr std::uintptr_t huge_page = 2U << 20;
  auto buffer = std::make_unique_for_overwrite<std::byte[]>(bytes);
  const std::uint64_t skip = (0 - reinterpret_cast<std::uintptr_t>(buffer.get())) % huge_page;
  if (bytes >= skip + huge_page)
    madvise(buffer.get() + skip, (bytes - skip) / huge_page * huge_page, MADV_HUGEPAGE);
  return buffer;
}

} // namespace

std::uint64_t Mirror::result_bytes() const {
  if (!written_rows)
    return 0;
  return staged_size(written.staged_bytes()) +
         (view.info.masked ? staged_size(written.staged_elements()) : 0);
}

std::optional<Mirror> plan_mirror(const RegionInfo& region, abi::Array* arrays, std::uint32_t index,
                                  const KeptRange* home) {
  Mirror mirror{index, arrays[index], view_of(region, arrays, index), home};
  const ArrayView& view = mirror.view;
  const std::span dimensions(arrays[index].dimensions, view.info.rank);
  // An image is aligned as the host's memory is, so the host's address tells.
  const bool tentative = view.moves(written_box) && alarm_of(region);
  std::optional<DeviceLayout> layout =
      home && !tentative ? adopt_layout(view.info, dimensions, view.first_address(held_box)) : std::nullopt;
  mirror.in_place = layout.has_value();
  if (!layout)
    layout = lay_out(view.info, dimensions);
  if (!layout)
    return std::nullopt;
  mirror.layout = *layout;
  if (mirror.in_place)
    return mirror;
  mirror.sent = plan_transfer(view, sent_box);
  mirror.written = plan_transfer(view, written_box);
  if (!home && mirror.written.pieces > 0)
    mirror.written_rows.emplace(mirror.written);
  return mirror;
}

Attempt<> allocate(gpu::Session& session, Mirror& mirror) {
  const DeviceLayout& layout = mirror.layout;
  const std::uint64_t size = mirror.view.info.element_size;
  mirror.array.device = mirror.array.mask = 0;
  if (layout.elements == 0)
    return {};
  const Attempt<std::uint64_t> memory = mirror.in_place
                                            ? mirror.home->on_device(mirror.view.first_address(held_box))
                                            : session.allocate(layout.lead + layout.elements * size);
  if (!memory)
    return fall_back(memory.error());
  mirror.first = *memory + layout.lead;
  mirror.array.device = mirror.first - layout.origin * size;
  if (!mirror.view.info.masked)
    return {};
  return session.allocate(layout.elements).map([&](std::uint64_t mask) {
    mirror.first_mark = mask;
    mirror.array.mask = mask - layout.origin;
  });
}

Attempt<> stage_results(gpu::Session& session, const Uploader& uploader, std::span<Mirror> mirrors,
                        std::unique_ptr<std::byte[]>& overflow) {
  const std::uint64_t limit = session.limits().pinned;
  const std::uint64_t room = limit - std::min(limit, uploader.pinned_bytes());
  std::uint64_t pinned_bytes = 0;
  std::uint64_t unpinned_bytes = 0;
  for (Mirror& mirror : mirrors) {
    mirror.results_pinned = pinned_bytes + mirror.result_bytes() <= room;
    (mirror.results_pinned ? pinned_bytes : unpinned_bytes) += mirror.result_bytes();
  }
  Attempt<std::byte*> pinned = pinned_bytes > 0 ? session.pin(pinned_bytes) : nullptr;
  if (!pinned)
    return fall_back(pinned.error());
  if (unpinned_bytes > 0)
    overflow = new_large_buffer(unpinned_bytes);
  std::byte* unpinned = overflow.get();
  for (Mirror& mirror : mirrors) {
    std::byte*& next = mirror.results_pinned ? *pinned : unpinned;
    mirror.results = std::exchange(next, next + mirror.result_bytes());
  }
  return {};
}

Attempt<> send(gpu::Session& session, Uploader& uploader, const Mirror& mirror) {
  const ArrayInfo& info = mirror.view.info;
  // In place, every element has a value, and nothing reads the mask.
  if (mirror.in_place || mirror.layout.elements == 0)
    return {};
  Attempt<> queued;
  if (info.cleared)
    queued = session.lane().clear(mirror.first, mirror.layout.elements * info.element_size);
  if (queued && info.masked)
    queued = session.lane().clear(mirror.first_mark, mirror.layout.elements);
  if (queued && !mirror.home)
    queued = uploader.send(mirror.sent, mirror.first, info.sent_is_touched ? nullptr : info.name.c_str());
  return queued;
}

Attempt<> copy_in(gpu::Session& session, const Mirror& mirror) {
  return copy_within_device(session, mirror, mirror.sent, true);
}

Attempt<> copy_out(gpu::Session& session, const Mirror& mirror) {
  return copy_within_device(session, mirror, mirror.written, false);
}

Attempt<> receive(gpu::Session& session, const Mirror& mirror, std::uint64_t& bytes) {
  const Transfer& box = mirror.written;
  Attempt<> queued = receive_pieces(session, box, mirror.first, box.element_size, mirror.results, bytes);
  if (queued && mirror.view.info.masked)
    queued = receive_pieces(session, box, mirror.first_mark, 1, mirror.marks(), bytes);
  return queued;
}

void commit(const Mirror& mirror, std::uint32_t most_threads) noexcept {
  if (!mirror.written_rows)
    return;
  const std::uint64_t bytes = mirror.written.staged_bytes();
  CopyTeam(bytes, most_threads).run(bytes, [&](Share share) {
    if (mirror.view.info.masked)
      scatter_marked(*mirror.written_rows, mirror.results, mirror.marks(), share);
    else
      scatter(*mirror.written_rows, mirror.results, share);
  });
}

} // namespace perch
