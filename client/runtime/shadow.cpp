#include "client/runtime/shadow.h"

#include "client/runtime/copy.h"
#include "client/runtime/guard.h"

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

Transfer shifted(Transfer transfer, std::uintptr_t shift) {
  transfer.host += shift;
  return transfer;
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

} // namespace

Shadows::Shadows(const RegionInfo& region, const abi::Offer& offer)
    : inputs_(offer.inputs, offer.inputs + offer.input_count) {
  for (std::size_t i = 0; i < region.arrays.size(); ++i) {
    const ArrayView array = view_of(region, offer.arrays, i);
    if (!array.moves(written_box))
      continue;
    // The copy keeps the array's strides and alignment, so that the code takes the paths that it would.
    const Hull hull = hull_of(array, held_box).value();
    cpu::Mapping memory = cpu::map_memory(hull.end - hull.begin + page_bytes, true);
    if (!memory)
      throw std::bad_alloc();
    const std::uintptr_t shift =
        reinterpret_cast<std::uintptr_t>(memory.get()) - (hull.begin & ~(page_bytes - 1));
    for (const Box box : {sent_box, written_box}) {
      if (!array.moves(box))
        continue;
      const Transfer transfer = transfer_of(array, box);
      scatter(Rows(shifted(transfer, shift)), read_over(transfer, std::byte{0}).data());
    }
    inputs_.at(array.info.input) += shift;
    shadows_.push_back({array, std::move(memory), shift});
  }
}

std::vector<Delivery> Shadows::results() const {
  std::vector<Delivery> results;
  for (const Shadow& shadow : shadows_) {
    const Transfer transfer = transfer_of(shadow.array, written_box);
    std::vector<std::byte> values(transfer.staged_bytes());
    gather(Rows(shifted(transfer, shadow.shift)), values.data());
    const std::vector<std::byte> mask =
        shadow.array.info.masked ? mark_readable(transfer) : std::vector<std::byte>();
    results.push_back(keep_delivery(shadow.array, transfer, values.data(), mask.data()));
  }
  return results;
}

} // namespace perch
