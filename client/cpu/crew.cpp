#include "client/cpu/crew.h"

#include "client/guest/shield.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace perch::cpu {
namespace {

// The gate, from its lowest bit: the helpers that are inside, whether more may enter, whether the caller
// sleeps, and the number of the loop.
constexpr std::uint64_t inside_mask = 0xffff;
constexpr std::uint64_t open_bit = 1U << 16;
constexpr std::uint64_t asleep_bit = 1U << 17;
constexpr std::uint64_t one_loop = 1U << 18;

// Several times what it costs to wake a thread again.
constexpr std::chrono::microseconds patience{200};

bool has_new_loop(std::uint64_t gate, std::uint64_t last_loop) {
  return (gate & open_bit) != 0 && gate / one_loop != last_loop;
}

/// False if `ready` did not come true in time. It yields, since the awaited thread may need this processor.
bool spin_until(const auto& ready, std::optional<Clock::time_point>& deadline) {
  for (;;) {
    for (int i = 0; i < 128; ++i) {
      if (ready())
        return true;
      _mm_pause();
    }
    const Clock::time_point now = Clock::now();
    if (!deadline)
      deadline = now + patience;
    else if (now > *deadline)
      return false;
    sched_yield();
  }
}

} // namespace

struct Crew::Helper {
  std::uint32_t seat;
  std::uint64_t last_loop = 0;
  std::uint64_t last_call = 0;
  Visit visit;
};

void Crew::open(Summon summon) {
  summon_ = summon;
  summon_some();
}

bool Crew::hire(std::uint32_t threads, const Habits& habits) {
  if (hired_.exchange(true, std::memory_order_acquire))
    return false;
  threads_ = std::min(threads, most_threads);
  habits_ = &habits;
  ++call_;
  came_.store(1, std::memory_order_relaxed);
  return true;
}

std::uint32_t Crew::dismiss() {
  const std::uint32_t came = came_.load(std::memory_order_relaxed);
  wanted_.store(0, std::memory_order_relaxed);
  hired_.store(false, std::memory_order_release);
  return came;
}

void Crew::run(const Loop& loop) {
  deal_.start(loop, threads_);
  if (const auto useful = static_cast<std::uint32_t>(std::min<std::int64_t>(threads_, loop.count));
      useful > wanted_.load(std::memory_order_relaxed))
    wanted_ = useful;
  gate_ += one_loop + open_bit;
  summon_some();
  deal_.work(0);
  if ((gate_.fetch_sub(open_bit) & inside_mask) != 0)
    wait_for_helpers();
}

/// Each helper does this as it arrives, so that the caller need not wake them all.
void Crew::summon_some() {
  const Summon summon = summon_;
  std::uint32_t summoned = 0;
  for (std::uint32_t seat = 1; summon && seat < wanted_ && summoned < 2; ++seat) {
    if (taken_[seat] || taken_[seat].exchange(true))
      continue;
    ++summoned;
    if (!shielded([&] { return summon(*this, seat); }, [] { return false; })) {
      taken_[seat] = false;
      return;
    }
  }
}

void Crew::wait_for_helpers() {
  const auto all_left = [&] { return (gate_ & inside_mask) == 0; };
  if (std::optional<Clock::time_point> deadline; spin_until(all_left, deadline))
    return;
  const Shield shield;
  gate_ += asleep_bit;
  for (wake_ = 0; !all_left(); wake_ = 0)
    wait_while(wake_, 0);
  gate_ -= asleep_bit;
}

/// False if the loop was over, or had no place for this helper.
bool Crew::join_loop(Helper& helper) {
  const std::uint64_t gate = gate_++;
  helper.last_loop = gate / one_loop;
  const bool works = (gate & open_bit) != 0 && helper.seat < threads_;
  if (works) {
    if (std::exchange(helper.last_call, call_) != call_) {
      helper.visit.adopt(*habits_);
      if (std::exchange(last_calls_[helper.seat], call_) != call_)
        came_.fetch_add(1, std::memory_order_relaxed);
    }
    deal_.work(helper.seat);
  }
  if ((--gate_ & (inside_mask | asleep_bit)) == asleep_bit)
    store_and_wake(wake_, 1);
  return works;
}

void Crew::work_until_idle(Helper& helper) {
  const auto has_work = [&] { return has_new_loop(gate_.load(std::memory_order_relaxed), helper.last_loop); };
  for (std::optional<Clock::time_point> deadline; spin_until(has_work, deadline);)
    if (join_loop(helper))
      deadline.reset();
    else if (const std::uint32_t wanted = wanted_; wanted != 0 && helper.seat >= wanted)
      return;
}

void Crew::serve(std::uint32_t seat) {
  Helper helper{seat};
  summon_some();
  // A caller that saw the seat taken just before it was given up would run a whole loop without it.
  do {
    work_until_idle(helper);
    taken_[seat] = false;
  } while (has_new_loop(gate_, helper.last_loop) && seat < wanted_ && !taken_[seat].exchange(true));
}

} // namespace perch::cpu
