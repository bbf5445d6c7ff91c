#include "client/kernels/arrays.h"

#include "client/guest/process.h"
#include "client/runtime/residency.h"

#include <cstring>

namespace perch::kernels {
namespace {

constexpr std::uint32_t allocation_alignment = 256;

struct Group {
  Hull bytes;
  Hull written;
  bool is_read = false;
  bool is_staggered = false; // Its arguments do not all start at its first byte.
};

abi::Span span_of(Hull bytes, std::uintptr_t origin) {
  return bytes.size() == 0 ? abi::Span{}
                           : abi::Span{static_cast<std::int64_t>(bytes.begin - origin),
                                       static_cast<std::int64_t>(bytes.size())};
}

void add_array(Arrays& all, const Group& group) {
  // An argument starts as aligned as cudaMalloc would have it. Several keep the alignment that they have.
  const std::uint32_t alignment = group.is_staggered ? allocation_alignment : 1;
  const std::uintptr_t origin = group.bytes.begin / alignment * alignment;
  const abi::Span held = span_of(group.bytes, origin);
  all.region.arrays.push_back({.alignment = alignment, .sent_is_touched = true});
  all.dimensions.push_back({1, held, group.is_read ? held : abi::Span{}, span_of(group.written, origin), 1});
  all.arrays.push_back({reinterpret_cast<void*>(origin), &all.dimensions.back(), 0, 0});
}

/// One that the kernel is given.
struct Pointer {
  std::uintptr_t address;
  bool starts_array; // Otherwise it may point anywhere in one, or just past it.
};

std::vector<Pointer> pointers_of(const Launch& launch, const DeviceKernel& kernel) {
  std::vector<Pointer> pointers;
  for (std::size_t i = 0; i < launch.argument_count; ++i) {
    const perch_argument& argument = launch.arguments[i];
    if (argument.kind != PERCH_VALUE)
      pointers.push_back({reinterpret_cast<std::uintptr_t>(argument.address), argument.size > 0});
    else
      for (const std::uint32_t offset : kernel.parameters[i].pointers)
        std::memcpy(&pointers.emplace_back().address, static_cast<const char*>(argument.address) + offset,
                    sizeof(std::uintptr_t));
  }
  return pointers;
}

/// Whether a pointer to the start of `next` may be meant as the end of the array before it. If so, only one
/// copy of both gives it the right address. The only pointer into `next` must be meant for `next`.
bool may_end_neighbour(std::span<const Pointer> pointers, Hull next) {
  const auto is_loose = [&](Pointer each) { return each.address == next.begin && !each.starts_array; };
  const auto is_inside = [&](Pointer each) { return each.address - next.begin < next.size(); };
  if (std::ranges::none_of(pointers, is_loose) || std::ranges::count_if(pointers, is_inside) < 2)
    return false;
  // Memory that is used in place has no other address.
  const auto lock = lock_state();
  const KeptRange* const range = keeping() ? find_kept(next) : nullptr;
  return !range || range->owner == gpu::Owner::host;
}

/// Whether `test` holds for some kept range and the array that meets it.
bool any_kept(const Arrays& arrays, const auto& test) {
  if (!keeping())
    return false;
  const auto lock = lock_state();
  for (std::size_t i = 0; i < arrays.arrays.size(); ++i) {
    const ArrayView array = arrays.view(i);
    if (!for_each_kept(held_bytes(array), [&](const KeptRange& range) { return !test(range, array); }))
      return true;
  }
  return false;
}

} // namespace

Arrays gather_arrays(const Launch& launch, const DeviceKernel* kernel) {
  Arrays all;
  std::vector<Group> singles;
  for_each_array(launch, [&](const perch_argument& array) {
    const auto begin = reinterpret_cast<std::uintptr_t>(array.address);
    const Hull bytes{begin, begin + array.size};
    if (array.size > 0 && array.kind == PERCH_ON_DEVICE)
      all.on_device.push_back(bytes);
    else if (array.size > 0)
      singles.push_back({bytes, array.kind == PERCH_IN ? Hull{} : bytes, array.kind != PERCH_OUT});
  });
  std::ranges::sort(singles, {}, [](const Group& single) { return single.bytes.begin; });

  const std::vector<Pointer> pointers = kernel ? pointers_of(launch, *kernel) : std::vector<Pointer>();
  const auto belongs_with = [&](Hull before, Hull next) {
    return next.begin < before.end || (next.begin == before.end && may_end_neighbour(pointers, next));
  };
  all.dimensions.reserve(singles.size()); // The arrays point at them.
  for (auto next = singles.begin(); next != singles.end();) {
    Group group = *next;
    for (++next; next != singles.end() && belongs_with(group.bytes, next->bytes); ++next) {
      group.bytes.end = std::max(group.bytes.end, next->bytes.end);
      group.is_read |= next->is_read;
      group.is_staggered |= next->bytes.begin != group.bytes.begin;
      if (group.written.size() == 0)
        group.written = next->written;
      all.is_tangled |= next->written.begin > group.written.end;
      group.written.end = std::max(group.written.end, next->written.end);
    }
    add_array(all, group);
  }
  return all;
}

std::uint64_t device_address(const Arrays& arrays, std::uintptr_t pointer) {
  const auto holds = [&](Hull bytes) { return bytes.begin <= pointer && pointer < bytes.end; };
  if (std::ranges::any_of(arrays.on_device, holds))
    return pointer;
  // From the last, so that the start of one array is not taken for the end of its neighbour.
  for (std::size_t i = arrays.arrays.size(); i-- > 0;)
    if (const Hull held = held_bytes(arrays.view(i)); holds(held) || pointer == held.end)
      return arrays.arrays[i].device + (pointer - arrays.view(i).host);
  return pointer;
}

bool needs_gpu(const Arrays& arrays) {
  return !arrays.on_device.empty() || any_kept(arrays, [](const KeptRange& range, const ArrayView&) {
    return range.owner == gpu::Owner::device;
  });
}

bool writes_in_place(const Arrays& arrays) {
  return !arrays.on_device.empty() || any_kept(arrays, [](const KeptRange& range, const ArrayView& array) {
    return range.owner != gpu::Owner::host && range.bytes.meets(written_bytes(array));
  });
}

bool has_lost_data(const Arrays& arrays) {
  return any_kept(arrays, [](const KeptRange& range, const ArrayView& array) {
    return range.whereabouts.first(held_bytes(array), Where::lost) ||
           (range.device().lost && range.whereabouts.first(held_bytes(array), Where::device));
  });
}

Attempt<> hand_to_fallback(const Arrays& arrays) {
  if (!keeping() || !meets_kept(arrays.region, arrays.arrays.data()))
    return {};
  const Turnstile::Turn turn = take_turn();
  Attempt<> settled;
  // An array that is overwritten unread needs none of its data, which may be lost.
  for (std::size_t i = 0; i < arrays.arrays.size() && settled; ++i)
    for_each_kept(held_bytes(arrays.view(i)), [&](KeptRange& range) {
      settled = bring_back(range, needed_bytes(arrays.view(i)));
      return settled.has_value();
    });
  const auto lock = lock_state();
  for (std::size_t i = 0; i < arrays.arrays.size() && settled; ++i) {
    const Hull written = written_bytes(arrays.view(i));
    for_each_kept(written,
                  [&](KeptRange& range) { return range.whereabouts.set(written, Where::host), true; });
  }
  return settled;
}

} // namespace perch::kernels
