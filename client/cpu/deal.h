// Hands out one loop's iterations. Nothing is set aside for a thread that has not come, so any number of
// threads from one upwards finishes the loop.
#pragma once

#include "proto/abi.h"
#include "proto/choices.h"

#include <array>
#include <atomic>

namespace perch::cpu {

inline constexpr std::uint32_t most_threads = 256;

/// The arguments of abi::Team::for_each.
struct Loop {
  abi::Team::Body body = nullptr;
  void* context = nullptr;
  std::int64_t count = 0;
  Dealing dealing = Dealing::automatic;
  std::int64_t chunk = 0;
};

class Deal {
public:
  /// While no thread is in `work`. The loop has at least one iteration.
  void start(const Loop& loop, std::uint32_t threads);

  /// Runs iterations until none is left to take. `worker` is less than `threads`.
  void work(std::uint32_t worker);

private:
  /// How much has been taken of one worker's share, or of the whole loop.
  struct alignas(64) Cursor {
    std::atomic<std::uint64_t> taken;
  };

  void run(std::uint64_t first, std::uint64_t end, std::uint32_t worker) const;
  void take_chunks(Cursor& cursor, std::uint64_t first, std::uint64_t end, std::uint32_t worker) const;
  void take_share(std::uint32_t share, std::uint32_t worker);
  void take_shrinking_chunks(std::uint32_t worker);

  Loop loop_;
  std::uint64_t count_ = 0;
  std::uint64_t chunk_ = 0;
  std::uint32_t threads_ = 1;
  std::array<Cursor, most_threads> cursors_{};
};

} // namespace perch::cpu
