#include "client/runtime/shadow.h"

#include "client/runtime/copy_team.h"

#include <cstring>
#include <ranges>

namespace perch {
namespace {

constexpr std::uintptr_t page_bytes = 4096;

/// As if the device held that box alone.
Transfer transfer_of(const ArrayView& array, Box box) {
  std::vector<abi::Dimension> dimensions(array.dimensions.begin(), array.dimensions.end());
  for (abi::Dimension& each : dimensions)
    each.held = each.*box;
  if (!lay_out(array.info, dimensions))
    throw std::bad_alloc();
  return plan_transfer({array.info, array.host, dimensions}, box);
}

std::vector<std::byte> read_over(const Transfer& transfer, std::byte filler) {
  std::vector<std::byte> bytes(transfer.staged_bytes(), filler);
  gather_readable(Rows(transfer), bytes.data());
  return bytes;
}

/// The copy started as the caller's memory, so it can be compared wherever that is readable, written or not.
std::vector<std::byte> mark_readable(const Transfer& transfer) {
  const std::vector<std::byte> over_zeros = read_over(transfer, std::byte{0});
  const std::vector<std::byte> over_ones = read_over(transfer, std::byte{0xff});
  std::vector<std::byte> mask(transfer.staged_elements(), std::byte{1});
  for (std::size_t i = 0; i < over_zeros.size(); ++i)
    if (over_zeros[i] != over_ones[i])
      mask[i / transfer.element_size] = std::byte{0};
  return mask;
}

bool needs_packing(const ArrayView& array) {
  const abi::Dimension& last = array.dimensions.back();
  return array.info.strides != 0 && last.host_stride != array.info.element_size &&
         (last.held.first != 0 || last.held.count > 1);
}

/// Gives the dimensions the strides of a dense box. False if it is too large.
bool pack(std::span<abi::Dimension> dimensions, std::int64_t stride) {
  for (abi::Dimension& each : std::views::reverse(dimensions)) {
    each.host_stride = stride;
    if (__builtin_mul_overflow(stride, each.held.count, &stride))
      return false;
  }
  return true;
}

bool needs_shadow(const ArrayView& array, const abi::Offer& offer, bool has_alarm) {
  return needs_packing(array) || (has_alarm && array.moves(written_box) && !is_blank(array, offer));
}

} // namespace

bool is_blank(const ArrayView& array, const abi::Offer& offer) {
  if (array.info.blank == 0 || array.info.blank + 1 >= offer.input_count || !array.moves(held_box))
    return false;
  const std::uintptr_t start = offer.inputs[array.info.blank];
  const std::optional<Hull> hull = hull_of(array, held_box);
  // The code runs on past a check that fails, which may be all that kept the original inside.
  return start != 0 && hull && Hull{start, start + offer.inputs[array.info.blank + 1]}.contains(*hull);
}

double bytes_shadowed(const RegionInfo& region, const abi::Offer& offer) {
  const bool has_alarm = alarm_of(region).has_value();
  double bytes = 0;
  for (std::size_t i = 0; i < region.arrays.size(); ++i)
    if (const ArrayView array = view_of(region, offer.arrays, i);
        array.moves(held_box) && needs_shadow(array, offer, has_alarm))
      bytes += (array.elements(sent_box) + array.elements(written_box)) * array.info.element_size;
  return bytes;
}

Shadows::Shadows(const RegionInfo& region, const abi::Offer& offer, bool verifies)
    : region_(region), offer_(offer), verifies_(verifies), alarm_(alarm_of(region)) {}

Attempt<> Shadows::prepare(std::uint64_t limit) {
  for (std::size_t i = 0; i < region_.arrays.size(); ++i) {
    const ArrayView array = view_of(region_, offer_.arrays, i);
    if (!array.moves(held_box) || array.info.alarm)
      continue;
    const bool written = array.moves(written_box);
    const bool copied = needs_shadow(array, offer_, alarm_.has_value()) || (written && verifies_);
    // The code runs on past a check that fails, and a copy takes a whole box.
    const bool overreaches = copied && !verifies_ && (array.info.masked || !array.info.sent_is_touched);
    if ((alarm_ || overreaches) && !is_blank(array, offer_) && !is_readable(hull_of(array, held_box).value()))
      return fall_back(Fallback::unreadable, array.info.name);
    if (Attempt<> added = copied ? add_shadow(array, limit) : Attempt<>(); !added)
      return added;
  }
  return {};
}

Shadows::Passage Shadows::Shadow::passage(const ArrayView& from, Box box) const {
  const std::uint32_t size = array.info.element_size;
  Transfer transfer{.host = from.first_address(box), .element_size = size, .pieces = 1};
  for (std::size_t d = 0; d < dimensions.size(); ++d)
    transfer.axes.push_back(
        {(dimensions[d].*box).count, from.dimensions[d].host_stride, dimensions[d].host_stride / size});
  return {Rows(transfer), reinterpret_cast<std::byte*>(copy().first_address(box)),
          static_cast<std::uint64_t>(array.elements(box)) * size};
}

// Any other array keeps its strides, which the code knows, and its place in a page.
Attempt<> Shadows::add_shadow(const ArrayView& array, std::uint64_t& limit) {
  Shadow& shadow = shadows_.emplace_back(array, std::vector(array.dimensions.begin(), array.dimensions.end()),
                                         array.info.strides != 0 ? page_bytes : array.host);
  if (array.info.strides != 0) {
    if (!pack(shadow.dimensions, array.info.element_size))
      return fall_back(Fallback::size_overflow);
    shadow.origin -= shadow.copy().first_address(held_box) - page_bytes;
  }
  const Hull hull = hull_of(shadow.copy(), held_box).value();
  const bool compares = array.info.masked && array.moves(written_box) && !verifies_;
  const std::uint64_t one = (hull.size() / page_bytes + 2) * page_bytes;
  const std::uint64_t bytes = compares && one <= limit ? 2 * one : one;
  if (!(verifies_ ? shadow.memory.take_sparse(bytes) : shadow.memory.take(bytes, limit)))
    return fall_back(verifies_ ? Fallback::host_memory : Fallback::scratch_memory);
  limit -= std::min(limit, bytes);
  shadow.origin +=
      reinterpret_cast<std::uintptr_t>(shadow.memory.memory()) - (hull.begin & ~(page_bytes - 1));
  shadow.to_pristine = compares ? one : 0;

  if (array.moves(sent_box))
    shadow.inward.push_back(shadow.passage(array, sent_box));
  if (array.moves(written_box)) {
    shadow.outward = shadow.passage(array, written_box);
    if (array.info.masked || verifies_)
      shadow.inward.push_back(*shadow.outward);
    // From the first copy, since another thread may be writing an element that the nest leaves alone.
    if (compares)
      shadow.inward.emplace_back(shadow.passage(shadow.copy(), written_box)).first += one;
  }
  if (verifies_)
    for (const Passage& passage : std::exchange(shadow.inward, {}))
      gather_readable(passage.rows, passage.first);

  if (inputs_.empty())
    inputs_.assign(offer_.inputs, offer_.inputs + offer_.input_count);
  inputs_.at(array.info.input) = shadow.origin;
  for (std::size_t d = 0; array.info.strides != 0 && d < array.info.rank; ++d)
    inputs_.at(array.info.strides + d) = shadow.dimensions[d].host_stride;
  return {};
}

void Shadows::fill(const abi::Team& team) const noexcept {
  for (const Shadow& shadow : shadows_)
    for (const Passage& passage : shadow.inward)
      share_out(team, passage.bytes, [&](Share share) { gather(passage.rows, passage.first, share); });
}

bool Shadows::check_failed() const {
  return alarm_ && *static_cast<const std::uint32_t*>(offer_.arrays[*alarm_].host) != 0;
}

void Shadows::undo() const noexcept {
  for (std::size_t i = 0; i < region_.arrays.size(); ++i)
    if (const ArrayView array = view_of(region_, offer_.arrays, i);
        array.moves(written_box) && is_blank(array, offer_))
      if (const std::optional<Hull> hull = hull_of(array, written_box))
        std::memset(reinterpret_cast<void*>(hull->begin), 0, hull->size());
}

void Shadows::commit(const abi::Team& team) const noexcept {
  for (const Shadow& shadow : shadows_)
    if (const std::optional<Passage>& passage = shadow.outward)
      share_out(team, passage->bytes, [&](Share share) {
        if (shadow.to_pristine > 0)
          scatter_changed(passage->rows, passage->first, passage->first + shadow.to_pristine, share);
        else
          scatter(passage->rows, passage->first, share);
      });
}

std::vector<Delivery> Shadows::results() const {
  std::vector<Delivery> results;
  for (const Shadow& shadow : shadows_) {
    if (!shadow.outward)
      continue;
    const Transfer transfer = transfer_of(shadow.array, written_box);
    std::vector<std::byte> values(transfer.staged_bytes());
    gather(Rows(transfer_of(shadow.copy(), written_box)), values.data());
    const std::vector<std::byte> mask =
        shadow.array.info.masked ? mark_readable(transfer) : std::vector<std::byte>();
    results.push_back(keep_delivery(shadow.array, transfer, values.data(), mask.data()));
  }
  return results;
}

} // namespace perch
