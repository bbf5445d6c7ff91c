#include "client/runtime/copy_team.h"

#include "client/cpu/workers.h"
#include "client/guest/shield.h"

namespace perch {
namespace {

constexpr std::uint64_t fewest_bytes = 4U << 20; // Fewer are copied before a helper has woken.
constexpr std::uint32_t useful_threads = 8;      // More only wait for the memory.

} // namespace

CopyTeam::CopyTeam(std::uint64_t bytes, std::uint32_t most_threads) noexcept {
  if (bytes < fewest_bytes)
    return;
  shielded([&] {
    habits_ = cpu::own_habits();
    if (const std::uint32_t threads = cpu::threads_allowed(habits_, {most_threads, useful_threads});
        threads > 1)
      if (cpu::Crew* const crew = cpu::find_crew(false))
        team_.hire(*crew, threads, habits_);
  });
}

} // namespace perch
