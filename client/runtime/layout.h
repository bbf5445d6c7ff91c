// Where an array's elements lie on the device, and in the staging buffer on their way there and back.
//
// The device holds the held box, compacted. A box inside it crosses in pieces. Each piece is one contiguous
// range of the device's memory, gaps between rows included, and the staging buffer holds the pieces end to
// end. The gaps never reach the caller's memory.
#pragma once

#include "client/runtime/array.h"

#include <optional>
#include <vector>

namespace perch {

struct DeviceLayout {
  std::uint64_t elements = 0; // From the first held element to the last, with the rows' padding.
  std::uint64_t lead = 0;     // Bytes before the first, which make the array's origin aligned.
  std::uint64_t origin = 0;   // The first's distance from the origin, in elements. It wraps.
};

/// Sets each device stride. Nothing if the array is too large for any device.
std::optional<DeviceLayout> lay_out(const ArrayInfo& info, std::span<abi::Dimension> dimensions);

/// Sets the device strides to the caller's own, for an array whose first held element is on the device at
/// `first`. Nothing, and no change, unless kernels can work on it there at full speed.
std::optional<DeviceLayout> adopt_layout(const ArrayInfo& info, std::span<abi::Dimension> dimensions,
                                         std::uint64_t first);

/// One dimension of a box that crosses.
struct Axis {
  std::int64_t count = 0;
  std::int64_t host_stride = 0;   // In bytes.
  std::int64_t staged_stride = 0; // In elements, so that it serves a mask too.
  std::int64_t device_stride = 0; // In elements.
};

struct Transfer {
  std::uintptr_t host = 0; // The box's first element.
  std::uint32_t element_size = 0;
  std::vector<Axis> axes;
  std::size_t split = 0;     // The axes before this one count the pieces.
  std::uint64_t pieces = 0;  // Zero if nothing crosses.
  std::uint64_t piece = 0;   // The elements in each.
  std::uint64_t skipped = 0; // The elements on the device before the first.

  std::uint64_t staged_elements() const { return pieces * piece; }
  std::uint64_t staged_bytes() const { return staged_elements() * element_size; }

  /// Where a piece starts on the device, in elements from the first held one.
  std::uint64_t piece_start(std::uint64_t index) const;

  /// The part from `first` on along an axis, before which each has a count of 1. It is staged from offset 0.
  Transfer slice(std::size_t axis, std::int64_t first, std::int64_t count) const;
};

/// For an array that has been laid out.
Transfer plan_transfer(const ArrayView& array, Box box);

/// A run of bytes.
Transfer plan_transfer(Hull bytes);

/// Calls `visit` on parts that together make the box, and each stage `most_bytes` at most, or one element.
/// Stops, and answers false, when `visit` does.
bool for_each_chunk(const Transfer& transfer, std::uint64_t most_bytes, const auto& visit) {
  const auto outer = std::ranges::find_if(transfer.axes, [](const Axis& axis) { return axis.count > 1; });
  if (transfer.staged_bytes() <= most_bytes || outer == transfer.axes.end())
    return transfer.pieces == 0 || visit(transfer);
  const auto step = std::max<std::int64_t>(
      static_cast<std::int64_t>(most_bytes / transfer.element_size) / outer->staged_stride, 1);
  for (std::int64_t first = 0; first < outer->count; first += step)
    if (!for_each_chunk(
            transfer.slice(outer - transfer.axes.begin(), first, std::min(step, outer->count - first)),
            most_bytes, visit))
      return false;
  return true;
}

} // namespace perch
