#include "client/runtime/layout.h"

#include <limits>
#include <numeric>
#include <ranges>

namespace perch {
namespace {

// Far beyond any device, and small enough that sums over a call's arrays cannot overflow.
constexpr std::uint64_t largest_array = std::uint64_t{1} << 46;

// Starting one more copy takes about as long as moving this many more bytes.
constexpr double bytes_per_copy = 32 * 1024;

} // namespace

std::optional<DeviceLayout> lay_out(const ArrayInfo& info, std::span<abi::Dimension> dimensions) {
  const std::uint64_t row_multiple = info.alignment / std::gcd(info.alignment, info.element_size);
  const bool empty = ArrayView{info, 0, dimensions}.is_empty(held_box);
  DeviceLayout layout{.elements = 1};
  std::uint64_t stride = 1;
  for (abi::Dimension& each : std::views::reverse(dimensions)) {
    const std::uint64_t count = empty ? 1 : each.held.count;
    if (count > largest_array / info.element_size / stride)
      return std::nullopt;
    each.device_stride = static_cast<std::int64_t>(stride);
    layout.elements += (count - 1) * stride;
    layout.origin += static_cast<std::uint64_t>(each.held.first) * stride;
    stride = (stride * count + row_multiple - 1) / row_multiple * row_multiple;
  }
  layout.lead = layout.origin * info.element_size % info.alignment;
  return empty ? DeviceLayout{} : layout;
}

std::optional<DeviceLayout> adopt_layout(const ArrayInfo& info, std::span<abi::Dimension> dimensions,
                                         std::uint64_t first) {
  const std::int64_t size = info.element_size;
  const auto stride_of = [&](const abi::Dimension& each) {
    return &each == &dimensions.back() ? 1 : each.held.count > 1 ? each.host_stride / size : 0;
  };
  DeviceLayout layout{.elements = 1};
  for (const abi::Dimension& each : dimensions) {
    const std::int64_t stride = stride_of(each);
    const bool aligned = &each == &dimensions.back() || each.host_stride % info.alignment == 0;
    if (each.held.count > 1 && (each.host_stride != stride * size || !aligned || stride < 1 ||
                                stride > std::numeric_limits<std::int32_t>::max()))
      return std::nullopt;
    layout.elements += (each.held.count - 1) * stride;
    layout.origin += static_cast<std::uint64_t>(each.held.first) * stride;
  }
  if ((first - layout.origin * size) % info.alignment != 0)
    return std::nullopt;
  for (abi::Dimension& each : dimensions)
    each.device_stride = stride_of(each);
  return layout;
}

Transfer Transfer::slice(std::size_t axis, std::int64_t first, std::int64_t count) const {
  const Axis& whole = axes[axis];
  Transfer part = *this;
  part.host += first * whole.host_stride;
  part.skipped += first * whole.device_stride;
  part.axes[axis].count = count;
  if (axis < split)
    part.pieces = pieces / whole.count * count;
  else
    part.piece -= (whole.count - count) * whole.device_stride;
  return part;
}

std::uint64_t Transfer::piece_start(std::uint64_t index) const {
  std::uint64_t start = skipped;
  for (std::size_t d = split; d-- > 0; index /= axes[d].count)
    start += index % axes[d].count * axes[d].device_stride;
  return start;
}

Transfer plan_transfer(const ArrayView& array, Box box) {
  Transfer transfer{.host = array.first_address(box), .element_size = array.info.element_size};
  if (!array.moves(box))
    return transfer;
  std::uint64_t piece = 1;
  for (const abi::Dimension& each : array.dimensions) {
    const abi::Span span = each.*box;
    transfer.axes.push_back(
        {span.count, span.count > 1 ? each.host_stride : 0, each.device_stride, each.device_stride});
    transfer.skipped += (span.first - each.held.first) * each.device_stride;
    piece += (span.count - 1) * each.device_stride;
  }

  // Splitting at a later axis leaves out more gaps, and takes more copies.
  double least = std::numeric_limits<double>::infinity();
  std::uint64_t pieces = 1;
  for (std::size_t split = 0; split < transfer.axes.size(); ++split) {
    const double cost =
        static_cast<double>(pieces) * (bytes_per_copy + static_cast<double>(piece * transfer.element_size));
    if (cost < least) {
      least = cost;
      transfer.split = split;
      transfer.pieces = pieces;
      transfer.piece = piece;
    }
    const Axis& axis = transfer.axes[split];
    pieces *= axis.count;
    piece -= (axis.count - 1) * axis.device_stride;
  }

  auto stride = static_cast<std::int64_t>(transfer.piece);
  for (std::size_t d = transfer.split; d-- > 0; stride *= transfer.axes[d].count)
    transfer.axes[d].staged_stride = stride;
  return transfer;
}

Transfer plan_transfer(Hull bytes) {
  return {.host = bytes.begin,
          .element_size = 1,
          .axes = {{static_cast<std::int64_t>(bytes.size()), 1, 1, 1}},
          .pieces = 1,
          .piece = bytes.size()};
}

} // namespace perch
