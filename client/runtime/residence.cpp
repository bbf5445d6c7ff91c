#include "client/runtime/residence.h"

#include "client/guest/process.h"
#include "client/runtime/residency.h"

namespace perch {

void Residence::for_each_imaged(const auto& visit) const {
  for (std::size_t i = 0; i < ranges_.size(); ++i)
    if (ranges_[i] && ranges_[i]->owner == gpu::Owner::host)
      visit(*ranges_[i], view_of(region_, arrays_, i));
}

Residence::~Residence() {
  for (std::size_t i = 0; writing_ && i < ranges_.size(); ++i)
    if (ranges_[i] && ranges_[i]->owner != gpu::Owner::host &&
        view_of(region_, arrays_, i).moves(written_box))
      forbid_original();
}

Attempt<> Residence::claim(const gpu::Device& device, bool wanted) {
  if (!keeping() || !meets_kept(region_, arrays_))
    return {};
  Turnstile::Turn turn = take_turn();
  std::vector<KeptRange*> ranges(region_.arrays.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const ArrayView array = view_of(region_, arrays_, i);
    const Hull held = held_bytes(array);
    KeptRange* const range = find_kept(held);
    if (!range || array.info.role == ArrayRole::watched)
      continue;
    if (!wanted || !range->bytes.contains(held) || &range->device() != &device) {
      if (Attempt<> settled = settle_on_host(array); !settled)
        return settled;
      continue;
    }
    if (range->whereabouts.first(needed_bytes(array), Where::lost))
      return fall_back(Fallback::kept_memory, name_of(*range) + " has lost data");
    ranges[i] = range;
  }
  if (std::ranges::none_of(ranges, std::identity()))
    return {};

  // Each array makes four changes, none of which may fail.
  const auto lock = lock_state();
  for (KeptRange* range : ranges)
    if (range)
      range->whereabouts.reserve(4 * ranges.size() + 1);
  ranges_ = std::move(ranges);
  turn_ = std::move(turn);
  return {};
}

Attempt<> Residence::allocate(gpu::Session& session, Uploader& uploader) {
  Attempt<> allocated;
  for_each_imaged([&](KeptRange& range, const ArrayView& array) {
    if (allocated && range.image.empty()) {
      gpu::Blocks image;
      allocated = session.allocate(range.lead() + range.bytes.size(), &image).map([](std::uint64_t) {});
      const auto lock = lock_state();
      range.image.swap(image);
    }
    Hull rest = needed_bytes(array);
    for (; const std::optional<Hull> part = range.whereabouts.first(rest, Where::host);
         rest.begin = part->end) {
      uploads_.push_back({range, plan_transfer(*part)});
      uploader.announce(uploads_.back().transfer);
    }
  });
  return allocated;
}

Attempt<> Residence::send(Uploader& uploader) const {
  for (const auto& [range, transfer] : uploads_)
    if (Attempt<> sent = uploader.send(transfer, range.on_device(transfer.host), "the kept range"); !sent)
      return sent;
  return {};
}

void Residence::begin_writing() noexcept {
  if (!any() || std::exchange(writing_, true))
    return;
  const auto lock = lock_state();
  for_each_imaged([](KeptRange& range, const ArrayView& array) {
    range.whereabouts.replace(written_bytes(array), Where::device, Where::lost);
    range.whereabouts.replace(written_bytes(array), Where::both, Where::host);
  });
}

void Residence::commit() noexcept {
  if (!any())
    return;
  writing_ = false;
  const auto lock = lock_state();
  for_each_imaged([](KeptRange& range, const ArrayView& array) {
    range.whereabouts.replace(needed_bytes(array), Where::host, Where::both);
    range.whereabouts.set(written_bytes(array), Where::device);
  });
}

} // namespace perch
