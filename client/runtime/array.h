// One array of one call, and its three boxes.
#pragma once

#include "proto/abi.h"
#include "proto/artifact.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <span>

namespace perch {

/// &abi::Dimension::held, sent or written.
using Box = abi::Span abi::Dimension::*;
inline constexpr Box held_box = &abi::Dimension::held;
inline constexpr Box sent_box = &abi::Dimension::sent;
inline constexpr Box written_box = &abi::Dimension::written;

struct ArrayView {
  const ArrayInfo& info;
  std::uintptr_t host;
  std::span<const abi::Dimension> dimensions;

  bool is_empty(Box box) const {
    return std::ranges::any_of(dimensions,
                               [&](const abi::Dimension& each) { return (each.*box).count <= 0; });
  }

  /// Whether any of the box crosses between the caller's memory and the device.
  bool moves(Box box) const { return info.role == ArrayRole::memory && !is_empty(box); }

  /// Approximate, so that it cannot overflow.
  double elements(Box box) const {
    double product = 1;
    for (const abi::Dimension& each : dimensions)
      product *= static_cast<double>(std::max<std::int64_t>((each.*box).count, 0));
    return product;
  }

  /// Where the caller has the box's first element. The sum wraps, as it does in the nest.
  std::uintptr_t first_address(Box box) const {
    std::uintptr_t address = host;
    for (const abi::Dimension& each : dimensions)
      address += static_cast<std::uint64_t>((each.*box).first) * static_cast<std::uint64_t>(each.host_stride);
    return address;
  }
};

inline ArrayView view_of(const RegionInfo& region, const abi::Array* arrays, std::size_t index) {
  const ArrayInfo& info = region.arrays[index];
  return {info, reinterpret_cast<std::uintptr_t>(arrays[index].host), {arrays[index].dimensions, info.rank}};
}

/// Which of the region's arrays is its alarm.
inline std::optional<std::size_t> alarm_of(const RegionInfo& region) {
  const auto found = std::ranges::find_if(region.arrays, &ArrayInfo::alarm);
  return found == region.arrays.end() ? std::nullopt : std::optional(found - region.arrays.begin());
}

inline std::uint64_t magnitude(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

/// The bytes from a box's lowest to just past its highest.
struct Hull {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::uint64_t size() const { return end - begin; }
  bool meets(Hull other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
  bool contains(Hull other) const { return begin <= other.begin && other.end <= end; }
};

/// Of a box that is not empty. Nothing if it would wrap around the address space.
inline std::optional<Hull> hull_of(const ArrayView& array, Box box) {
  Hull hull{.begin = array.first_address(box)};
  bool overflow = __builtin_add_overflow(hull.begin, array.info.element_size, &hull.end);
  for (const abi::Dimension& each : array.dimensions) {
    std::uint64_t reach = 0;
    overflow |= __builtin_mul_overflow(magnitude(each.host_stride), (each.*box).count - 1, &reach);
    overflow |= each.host_stride < 0 ? __builtin_sub_overflow(hull.begin, reach, &hull.begin)
                                     : __builtin_add_overflow(hull.end, reach, &hull.end);
  }
  if (overflow || hull.size() > std::numeric_limits<std::ptrdiff_t>::max())
    return std::nullopt;
  return hull;
}

inline bool occupies_host_memory(const ArrayView& array) {
  return array.info.role != ArrayRole::scratch && !array.is_empty(held_box);
}

} // namespace perch
