#include "client/runtime/residency.h"

#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "client/runtime/copy.h"
#include "client/runtime/guard.h"

#include <cstring>

namespace perch {
namespace {

using gpu::Owner;

constexpr Hull all_memory{0, UINTPTR_MAX};

/// What this thread's latest region has found out for its original nest, whose `touch` takes it.
enum class Verdict {
  unknown,
  suspect, // An early load failed on kept memory, or gave a pointer to memory that the CPU cannot use.
  settled,
  refused,
};
constinit thread_local Verdict verdict = Verdict::unknown;

Hull bytes_at(const void* pointer, std::uint64_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(pointer);
  return {begin, begin + std::min(bytes, UINTPTR_MAX - begin)};
}

bool is_kept(Hull bytes) {
  const auto lock = lock_state();
  return find_kept(bytes) != nullptr;
}

/// Whether it is known that the CPU cannot have the newest data of all of a range.
bool is_out_of_reach(const KeptRange& range) {
  const bool gone = gpu::known_obstacle(range.device()).has_value();
  if (range.owner != Owner::host)
    return range.owner == Owner::device || gone;
  return range.whereabouts.first(range.bytes, Where::lost) ||
         (gone && range.whereabouts.first(range.bytes, Where::device));
}

bool points_out_of_reach(const void* pointer) {
  // A loop that runs backwards may start just past its array, unless another begins there.
  const Hull byte = bytes_at(pointer, 1);
  const auto lock = lock_state();
  const KeptRange* range = find_kept(byte);
  if (const KeptRange* before = find_kept({byte.begin - 1, byte.begin}); !range && before)
    range = before->owner == Owner::device ? before : nullptr;
  return range && is_out_of_reach(*range);
}

/// `written` lies within `used`.
Attempt<> settle(Hull used, Hull written) {
  Attempt<> settled;
  for_each_kept(used, [&](KeptRange& range) {
    settled = bring_back(range, used);
    if (settled)
      expect_host_writes(range, written);
    else
      settled.error().detail =
          name_of(range) + (settled.error().detail.empty() ? "" : ": ") + settled.error().detail;
    return settled.has_value();
  });
  return settled;
}

/// The boxes say what the CPU will touch only if the runtime's half of the guard holds too.
std::optional<Attempt<>> settle_arrays(const RegionInfo& region, const abi::Array* arrays) {
  if (check_arrays(region, arrays))
    return std::nullopt;
  if (!meets_kept(region, arrays))
    return Attempt<>();
  const Turnstile::Turn turn = take_turn();
  Attempt<> settled;
  for (std::size_t i = 0; i < region.arrays.size() && settled; ++i)
    settled = settle_on_host(view_of(region, arrays, i));
  return settled;
}

bool refuse(const std::string& cause) {
  record_failure("a call returned early, because its code on the CPU needs " + cause);
  return false;
}

bool touch_bytes(Hull bytes, bool writes) {
  if (!is_kept(bytes))
    return true;
  const Turnstile::Turn turn = take_turn();
  const Attempt<> settled = settle(bytes, writes ? bytes : Hull{});
  return settled || refuse("memory that it cannot have: " + describe(settled.error()));
}

/// For code that may touch any byte. It is stopped if it is known to use memory that it cannot have.
/// Otherwise it runs, since it may have nothing to do with that memory, and the host is told if data was
/// missing.
bool touch_anything(std::span<const void* const> pointers, bool suspect) {
  const auto is_doomed = [&] { return suspect || std::ranges::any_of(pointers, points_out_of_reach); };
  std::string missing;
  if (!is_doomed()) {
    const Turnstile::Turn turn = take_turn();
    for_each_kept(all_memory, [&](KeptRange& range) {
      if (range.owner != Owner::host)
        return true;
      if (const Attempt<> back = bring_back(range, range.bytes); !back)
        missing = name_of(range) + ": " + describe(back.error());
      const auto lock = lock_state();
      range.whereabouts.replace(range.bytes, Where::device, Where::lost);
      range.whereabouts.replace(range.bytes, Where::both, Where::host);
      return true;
    });
  }
  if (is_doomed())
    return refuse(!missing.empty() ? missing : "device memory, or kept data that the device cannot deliver");
  if (!missing.empty())
    record_failure("a call's code on the CPU may have needed " + missing);
  return true;
}

bool peek_kept(void* to, Hull bytes) {
  const Turnstile::Turn turn = take_turn();
  const KeptRange* const range = find_kept(bytes);
  if (range && range->owner == Owner::device)
    return range->bytes.contains(bytes) && read_from_device(*range, bytes, to);
  return settle(bytes, {}) && try_read(to, bytes.begin, bytes.size());
}

} // namespace

Hull held_bytes(const ArrayView& array) {
  return occupies_host_memory(array) ? hull_of(array, held_box).value_or(Hull{}) : Hull{};
}

bool meets_kept(const RegionInfo& region, const abi::Array* arrays) {
  for (std::size_t i = 0; i < region.arrays.size(); ++i)
    if (is_kept(held_bytes(view_of(region, arrays, i))))
      return true;
  return false;
}

Hull needed_bytes(const ArrayView& array) {
  const Hull held = held_bytes(array);
  const bool overwritten =
      array.moves(written_box) && array.is_empty(sent_box) && !array.info.masked && !array.info.cleared &&
      array.elements(written_box) * array.info.element_size == static_cast<double>(held.size());
  return overwritten ? Hull{} : held;
}

Hull written_bytes(const ArrayView& array) {
  return array.moves(written_box) ? hull_of(array, written_box).value_or(Hull{}) : Hull{};
}

Crossing crossing(const RegionInfo& region, const abi::Array* arrays) {
  Crossing total;
  for (std::size_t i = 0; i < region.arrays.size(); ++i) {
    const ArrayView array = view_of(region, arrays, i);
    bool resident = false;
    if (keeping()) {
      const Hull held = held_bytes(array);
      const auto lock = lock_state();
      for_each_kept(held, [&](const KeptRange& range) {
        resident = array.info.role == ArrayRole::memory && range.bytes.contains(held);
        total.needs_gpu |= range.owner == Owner::device;
        total.before_cpu += static_cast<double>(range.whereabouts.count(held, Where::device));
        return true;
      });
    }
    const double size = array.info.element_size;
    if (!resident && array.moves(sent_box))
      total.to_device += array.elements(sent_box) * size;
    if (!resident && array.moves(written_box))
      total.to_host += array.elements(written_box) * (size + (array.info.masked ? 1 : 0));
  }
  return total;
}

Attempt<> settle_on_host(const ArrayView& array) {
  return settle(held_bytes(array), written_bytes(array));
}

bool hand_to_cpu(const RegionInfo& region, const abi::Array* arrays) noexcept {
  if (!keeping())
    return true;
  const auto settled = [&] {
    const std::optional<Attempt<>> result = settle_arrays(region, arrays);
    return result && *result;
  };
  return shielded(settled, [] { return false; });
}

bool hand_to_original(const RegionInfo& region, const abi::Array* arrays, const Setback& why) noexcept {
  if (!keeping())
    return true;
  shielded([&] {
    const auto fail = [&](const std::string& consequence) {
      verdict = Verdict::refused;
      record_failure("a call of " + region.function + " returned early. It left the GPU (" + describe(why) +
                     "), and " + consequence);
    };
    if (verdict == Verdict::refused)
      return fail("may have written part of its device or managed memory");
    const std::optional<Attempt<>> settled = settle_arrays(region, arrays);
    if (settled && *settled)
      verdict = Verdict::settled;
    else if (settled)
      fail("cannot run on the CPU (" + describe(settled->error()) + ")");
    else if (crossing(region, arrays).needs_gpu)
      fail("the CPU cannot touch its device memory");
  });
  return verdict == Verdict::settled;
}

void forbid_original() noexcept {
  verdict = Verdict::refused;
}

void forget_verdict() noexcept {
  verdict = Verdict::unknown;
}

std::uint64_t peek(void* to, const void* from, std::uint64_t bytes) noexcept {
  const auto read = [&] {
    const Hull source = bytes_at(from, bytes);
    if (!keeping())
      return try_read(to, source.begin, bytes);
    const bool kept = is_kept(source);
    const bool readable = kept ? peek_kept(to, source) : try_read(to, source.begin, bytes);
    const void* pointer = nullptr;
    if (readable && bytes == sizeof pointer)
      std::memcpy(static_cast<void*>(&pointer), to, sizeof pointer);
    if ((kept && points_out_of_reach(from)) || points_out_of_reach(pointer))
      verdict = Verdict::suspect;
    return readable;
  };
  return shielded(read, [] { return false; }) ? 1 : 0;
}

std::uint64_t touch(abi::Touch how, const void* const* pointers, std::uint64_t count,
                    std::uint64_t bytes) noexcept {
  const Verdict found = how == abi::Touch::original ? verdict : Verdict::unknown;
  verdict = Verdict::unknown;
  const auto allowed = [&] {
    if (found == Verdict::settled || found == Verdict::refused)
      return found == Verdict::settled || refuse("memory that a failed call on the GPU has changed");
    if (how == abi::Touch::read || how == abi::Touch::write)
      return touch_bytes(bytes_at(pointers[0], bytes), how == abi::Touch::write);
    return touch_anything({pointers, count}, found == Verdict::suspect);
  };
  const auto out_of_memory = [] {
    record_failure("a call returned early, because there was no memory for bringing back kept data");
    return false;
  };
  return shielded(allowed, out_of_memory) ? 1 : 0;
}

} // namespace perch
