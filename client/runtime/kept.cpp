#include "client/runtime/kept.h"

#include "client/device/session.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "client/runtime/copy.h"
#include "client/runtime/device_copy.h"

#include <charconv>
#include <map>

namespace perch {

constinit std::uint64_t kept_count = 0;

namespace {

using gpu::Owner;

constinit std::map<std::uintptr_t, KeptRange>* ranges = nullptr; // By their ends.
constinit Turnstile turnstile(1);

// Under lock_state. An array, so that a failure is recorded even when memory has run out.
constinit std::array<char, 512> failure_text{};
constinit std::uint32_t turnstile_depth = 0;
constinit bool unaware_code = false;
constinit Log failure_log;

tl::unexpected<KeepFailure> refuse(KeepError kind, std::string message) {
  return tl::unexpected<KeepFailure>({kind, std::move(message)});
}

/// A sandbox may forbid the question, which says nothing about the memory.
bool is_unmapped(Hull bytes) {
  return std::ranges::any_of(std::array{bytes.begin, bytes.end - 1}, [](std::uintptr_t address) {
    char byte = 0;
    return !try_read(&byte, address, 1) && errno == EFAULT;
  });
}

std::optional<std::string> standing_failure() {
  const auto lock = lock_state();
  return failure_text[0] ? std::optional<std::string>(failure_text.data()) : std::nullopt;
}

Result<> fetch_in_turn(Hull bytes) {
  Result<> fetched;
  for_each_kept(bytes, [&](KeptRange& range) {
    if (range.owner == Owner::device)
      return true;
    if (const Attempt<> back = bring_back(range, bytes); !back && fetched)
      fetched = failure("cannot fetch " + name_of(range) + ": " + describe(back.error()));
    return true;
  });
  // The call that failed may have been meant to write these bytes.
  const std::optional<std::string> earlier = standing_failure();
  return fetched && earlier ? failure(*earlier) : fetched;
}

} // namespace

Turnstile::Turn take_turn() {
  if (const auto lock = lock_state(); std::exchange(turnstile_depth, fork_depth()) != fork_depth())
    turnstile.forget();
  return turnstile.enter([] {});
}

KeptRange* find_kept(Hull bytes) {
  if (!ranges)
    return nullptr;
  const auto next = ranges->upper_bound(bytes.begin);
  return next != ranges->end() && next->second.bytes.meets(bytes) ? &next->second : nullptr;
}

std::string name_of(const KeptRange& range) {
  char digits[16];
  const char* const kind = range.owner == Owner::host     ? "kept"
                           : range.owner == Owner::device ? "device"
                                                          : "managed";
  return std::string("the ") + kind + " memory at 0x" +
         std::string(digits, std::to_chars(digits, std::end(digits), range.bytes.begin, 16).ptr);
}

std::string describe(const Setback& setback) {
  const std::string reason = fallback_names[static_cast<std::size_t>(setback.reason)];
  return setback.detail.empty() ? reason : reason + ": " + setback.detail;
}

Result<> check_kind(const gpu::PointerFacts& facts, Hull bytes) {
  if (facts.owner == Owner::host)
    return is_unmapped(bytes) ? failure("the range is neither readable nor memory of the GPU") : Result<>();
  if (facts.owner == Owner::device && facts.device_ordinal != 0)
    return failure("the memory is on GPU " + std::to_string(facts.device_ordinal) + ", and Perch uses GPU 0");
  if (!Hull{facts.begin, facts.end}.contains(bytes))
    return failure("the range goes " + std::to_string(bytes.end - facts.end) +
                   " bytes past the end of its allocation");
  return {};
}

Attempt<> read_from_device(const KeptRange& range, Hull bytes, void* to) {
  if (const std::optional<Fallback> obstacle = gpu::known_obstacle(range.device()))
    return fall_back(*obstacle);
  gpu::Session session(range.device(), range.limits);
  return session.open()
      .and_then([&] {
        return session.lane().receive(static_cast<std::byte*>(to), range.on_device(bytes.begin),
                                      bytes.size());
      })
      .and_then([&] { return session.lane().wait(); });
}

Attempt<> bring_back(KeptRange& range, Hull bytes) {
  if (range.owner == Owner::device)
    return fall_back(Fallback::kept_memory, "the CPU cannot touch it");
  if (range.owner == Owner::managed) {
    // Its pages go with the context.
    const std::optional<Fallback> obstacle = gpu::known_obstacle(range.device());
    return obstacle ? fall_back(*obstacle) : Attempt<>();
  }
  // A copy that fails may spoil the host's bytes, but those were stale, and still count as such.
  while (const std::optional<Hull> part = range.whereabouts.first(bytes, Where::device)) {
    if (Attempt<> read = read_from_device(range, *part, reinterpret_cast<void*>(part->begin)); !read)
      return read;
    const auto lock = lock_state();
    range.whereabouts.set(*part, Where::both);
  }
  if (range.whereabouts.first(bytes, Where::lost))
    return fall_back(Fallback::kept_memory, "its newest data was lost when the device failed");
  return {};
}

void expect_host_writes(KeptRange& range, Hull bytes) {
  const auto lock = lock_state();
  range.whereabouts.replace(bytes, Where::both, Where::host);
}

tl::expected<bool, KeepFailure> keep(const Policy& policy, bool gpu_wanted, Hull bytes) {
  gpu::Program& copier = find_copier(gpu::find_device(policy.drivers, policy.api));
  const Attempt<> ready = gpu_wanted
                              ? gpu::prepare(copier, true)
                              : fall_back(Fallback::no_device, "the client's options rule out the GPU");
  const Attempt<gpu::PointerFacts> facts =
      ready.and_then([&] { return gpu::describe_pointer(copier.device, bytes.begin); });
  if (!facts && is_unmapped(bytes))
    return refuse(KeepError::unavailable,
                  "the CPU cannot read the range, and no GPU can be used: " + describe(facts.error()));
  if (!facts)
    return false;
  if (const Result<> suits = check_kind(*facts, bytes); !suits)
    return refuse(KeepError::invalid, suits.error());

  const Turnstile::Turn turn = take_turn();
  const auto lock = lock_state();
  if (unaware_code)
    return refuse(KeepError::unavailable,
                  "an artifact from an earlier Perch is loaded, and would use stale data; compile it again");
  if (const KeptRange* const other = find_kept(bytes))
    return refuse(KeepError::invalid, "the range overlaps " + name_of(*other));
  if (!ranges)
    ranges = new std::map<std::uintptr_t, KeptRange>;
  ranges->emplace(bytes.end, KeptRange{bytes, facts->owner, copier, policy.memory});
  failure_log = policy.log;
  ++std::atomic_ref(kept_count);
  return true;
}

void note_changed(Hull bytes) {
  const Turnstile::Turn turn = take_turn();
  const auto lock = lock_state();
  for_each_kept(bytes, [&](KeptRange& range) { return range.whereabouts.set(bytes, Where::host), true; });
}

Result<> fetch_kept(Hull bytes) {
  const Turnstile::Turn turn = take_turn();
  return fetch_in_turn(bytes);
}

tl::expected<void, KeepFailure> unkeep(std::uintptr_t address) {
  const Turnstile::Turn turn = take_turn();
  KeptRange* const range = find_kept({address, address + 1});
  if (!range)
    return {};
  if (range->bytes.begin != address)
    return refuse(KeepError::invalid, "the address is not the start of " + name_of(*range));

  // The host may free the memory next, so the range goes whatever happens.
  const Result<> fetched = shielded([&] { return fetch_in_turn(range->bytes); },
                                    [] { return Result<>(failure("out of memory")); });
  auto lock = lock_state();
  const auto node = ranges->extract(range->bytes.end);
  --std::atomic_ref(kept_count);
  lock.unlock();
  shielded([&] {
    if (range->image.empty() || gpu::known_obstacle(range->device()))
      return;
    if (gpu::Session session(range->device(), range->limits); session.open())
      session.release(range->image);
  });
  if (!fetched)
    return refuse(KeepError::lost, fetched.error());
  return {};
}

void record_failure(std::string_view message) noexcept {
  auto lock = lock_state();
  if (failure_text[0])
    return;
  failure_text[message.copy(failure_text.data(), failure_text.size() - 1)] = '\0';
  const Log log = failure_log;
  lock.unlock();
  shielded([&] { log.write(LogLevel::error, message); });
}

std::optional<std::string> take_failure() {
  const auto lock = lock_state();
  if (!failure_text[0])
    return std::nullopt;
  std::string message = failure_text.data();
  failure_text[0] = '\0';
  return message;
}

bool admit_unaware_code() {
  const auto lock = lock_state();
  unaware_code = !find_kept({0, UINTPTR_MAX});
  return unaware_code;
}

} // namespace perch
