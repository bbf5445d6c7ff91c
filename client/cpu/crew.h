// The helpers that run a call's loops beside the caller.
//
// A helper is summoned to a seat, whose number is its worker's number. It spins there while loops keep
// coming, so that starting one costs a few cache misses, and goes back where it came from once they stop. The
// caller never waits for a helper to come, only for those that are in the middle of an iteration. So a call
// may begin before there are any threads, and ends even if none ever comes.
#pragma once

#include "client/cpu/deal.h"
#include "client/cpu/habits.h"
#include "client/guest/sync.h"

namespace perch::cpu {

/// It must outlive its helpers.
class Crew {
public:
  /// Has some thread call `serve` soon. False if none will.
  using Summon = bool (*)(Crew& crew, std::uint32_t seat);

  /// From any thread. Helpers join even a loop that has begun.
  void open(Summon summon);

  /// One caller has the crew at a time, and only it may call the next two. `habits` must last until
  /// `dismiss`.
  bool hire(std::uint32_t threads, const Habits& habits);
  void run(const Loop& loop);
  /// Tells how many threads came to any of the loops, the caller included.
  std::uint32_t dismiss();

  bool is_hired() const { return hired_.load(std::memory_order_relaxed); }
  void serve(std::uint32_t seat);

private:
  struct Helper;
  void summon_some();
  void wait_for_helpers();
  bool join_loop(Helper& helper);
  void work_until_idle(Helper& helper);

  alignas(64) std::atomic<std::uint64_t> gate_ = 0; // crew.cpp has its fields.
  Word wake_ = 0;

  // Helpers read these only from inside the open gate.
  std::uint32_t threads_ = 1;
  std::uint64_t call_ = 0;
  const Habits* habits_ = nullptr;
  std::array<std::uint64_t, most_threads> last_calls_{}; // That each seat has worked for.
  Deal deal_;

  std::atomic<bool> hired_ = false;
  std::atomic<Summon> summon_ = nullptr;
  std::atomic<std::uint32_t> wanted_ = 0; // The seats below this are to be filled. The first is the caller's.
  std::atomic<std::uint32_t> came_ = 0;
  std::array<std::atomic<bool>, most_threads> taken_{}; // A helper is there, or on its way.
};

} // namespace perch::cpu
