#pragma once

#include "client/cpu/team.h"

#include <algorithm>
#include <thread>

namespace perch::sample {

/// Calls `body(first, end, worker)` as generated code would.
template <typename Body>
void for_each(const abi::Team& team, std::int64_t count, Body body, Dealing dealing = Dealing::automatic,
              std::int64_t chunk = 0) {
  const auto call = [](void* context, std::int64_t first, std::int64_t end, std::uint64_t worker) {
    (*static_cast<Body*>(context))(first, end, worker);
  };
  team.for_each(&team, call, &body, count, static_cast<std::uint64_t>(dealing), chunk);
}

/// Calls `visit(worker)` on each of the team's threads. False if they did not all come within ten seconds.
bool on_every_thread(const abi::Team& team, const auto& visit) {
  std::atomic<std::uint64_t> arrived = 0;
  std::atomic<bool> late = false;
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(10);
  for_each(team, static_cast<std::int64_t>(team.threads),
           [&](std::int64_t, std::int64_t, std::uint64_t worker) {
             visit(worker);
             for (++arrived; arrived < team.threads && !late; std::this_thread::yield())
               if (Clock::now() > deadline)
                 late = true;
           });
  return !late;
}

/// Time steps in which each cell needs its neighbour's last value, through plain memory. Whether the end is
/// right.
inline bool steps_right(const abi::Team& team, std::int64_t steps) {
  constexpr std::int64_t cells = 64;
  std::int64_t values[2][cells] = {};
  for (std::int64_t step = 0; step < steps; ++step)
    for_each(team, cells, [&](std::int64_t first, std::int64_t end, std::uint64_t) {
      for (std::int64_t i = first; i < end; ++i)
        values[(step + 1) % 2][i] = values[step % 2][(i + cells / 2 + 1) % cells] + 1;
    });
  return std::ranges::count(values[steps % 2], steps) == cells;
}

} // namespace perch::sample
