// One core copies memory more slowly than the bus carries it, so large copies borrow the CPU route's threads.
#pragma once

#include "client/cpu/team.h"
#include "client/runtime/copy.h"

namespace perch {

/// Calls `copy(share)` for shares that together make a copy of this size, and returns once all are done.
template <typename Copy>
void share_out(const abi::Team& team, std::uint64_t bytes, const Copy& copy) noexcept {
  constexpr std::uint64_t share_bytes = 256U << 10;
  struct Job {
    const Copy& copy;
    std::int64_t shares;
  } job{copy, team.threads > 1 ? static_cast<std::int64_t>(bytes / share_bytes) + 1 : 1};
  const auto body = [](void* context, std::int64_t first, std::int64_t end, std::uint64_t) {
    const Job& own = *static_cast<const Job*>(context);
    for (std::int64_t i = first; i < end; ++i)
      own.copy(Share{i, own.shares});
  };
  team.for_each(&team, body, &job, job.shares, 0, 0);
}

/// Belongs to one thread, which works alone if the bytes are few or no others are to be had.
class CopyTeam {
public:
  /// `most_threads` is the user's limit, or 0.
  CopyTeam(std::uint64_t bytes, std::uint32_t most_threads) noexcept;

  void run(std::uint64_t bytes, const auto& copy) const noexcept { share_out(team_, bytes, copy); }

private:
  cpu::Habits habits_;
  cpu::Team team_;
};

} // namespace perch
