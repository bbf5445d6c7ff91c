#include "client/runtime/guard.h"

#include "client/guest/shield.h"

#include <fpu_control.h>

namespace perch {
namespace {

bool lies_inside_held(const ArrayView& array, Box box) {
  return array.is_empty(box) || std::ranges::all_of(array.dimensions, [&](const abi::Dimension& each) {
           const abi::Span inner = each.*box;
           return inner.first >= each.held.first &&
                  static_cast<__int128>(inner.first) + inner.count <=
                      static_cast<__int128>(each.held.first) + each.held.count;
         });
}

/// A stride of zero that came from the caller makes no scalar: the nest takes those elements to be distinct.
bool is_expanded_scalar(const ArrayView& array) {
  return array.info.strides == 0 && array.elements(sent_box) <= 1 && array.elements(written_box) <= 1 &&
         std::ranges::all_of(array.dimensions, [](const abi::Dimension& each) {
           return each.held.count <= 1 || each.host_stride == 0;
         });
}

/// Elements are distinct if each stride steps over all that the strides no longer than it can reach. The held
/// box must have a hull, so that the sums cannot overflow.
bool elements_are_distinct(const ArrayView& array) {
  return std::ranges::all_of(array.dimensions, [&](const abi::Dimension& outer) {
    if (outer.held.count <= 1)
      return true;
    std::uint64_t reach = array.info.element_size;
    for (const abi::Dimension& inner : array.dimensions)
      if (&inner != &outer && magnitude(inner.host_stride) <= magnitude(outer.host_stride))
        reach += magnitude(inner.host_stride) * (inner.held.count - 1);
    return magnitude(outer.host_stride) >= reach;
  });
}

} // namespace

bool floating_point_mode_is_default() {
  return (_mm_getcsr() & ~_MM_EXCEPT_MASK) == default_mxcsr;
}

bool floating_point_traps() {
  constexpr unsigned x87_masks = 0x3f;
  fpu_control_t x87 = 0;
  _FPU_GETCW(x87);
  return (_mm_getcsr() & _MM_MASK_MASK) != _MM_MASK_MASK || (x87 & x87_masks) != x87_masks;
}

std::optional<Fallback> check_arrays(const RegionInfo& region, const abi::Array* arrays) {
  const std::size_t count = region.arrays.size();
  for (std::size_t i = 0; i < count; ++i) {
    const ArrayView array = view_of(region, arrays, i);
    if (array.info.role == ArrayRole::memory &&
        !(lies_inside_held(array, sent_box) && lies_inside_held(array, written_box)))
      return Fallback::assumption;
    if (occupies_host_memory(array) && !hull_of(array, held_box))
      return Fallback::size_overflow;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const ArrayView writer = view_of(region, arrays, i);
    if (!writer.moves(written_box))
      continue;
    if (!is_expanded_scalar(writer) && !elements_are_distinct(writer))
      return Fallback::overlap;
    const Hull written = *hull_of(writer, written_box);
    for (std::size_t j = 0; j < count; ++j) {
      const ArrayView other = view_of(region, arrays, j);
      if (j == i || !occupies_host_memory(other))
        continue;
      if (const Hull held = *hull_of(other, held_box); written.meets(held))
        return Fallback::overlap;
    }
  }
  return std::nullopt;
}

} // namespace perch
