// Times one abi::Team::for_each whose helpers are awake, beside a parallel region of GCC's OpenMP runtime.
#include "client/cpu/team.h"
#include "client/cpu/workers.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>

namespace {

using namespace perch;

double best_microseconds(const auto& fork) {
  constexpr int forks = 2000;
  double best = 1e9;
  for (int round = 0; round < 100; ++round) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < forks; ++i)
      fork();
    best = std::min(best, std::chrono::duration<double, std::micro>(Clock::now() - start).count() / forks);
  }
  return best;
}

/// Each thread checks in and waits for the rest, so that a fork that the caller ran alone cannot look quick.
struct Meeting {
  std::uint64_t threads;
  alignas(64) std::atomic<std::uint64_t> arrivals = 0;

  static void attend(void* context) {
    auto& meeting = *static_cast<Meeting*>(context);
    const std::uint64_t full = (meeting.arrivals++ / meeting.threads + 1) * meeting.threads;
    for (int spins = 1; meeting.arrivals < full; ++spins)
      if (spins % 4096 == 0)
        sched_yield();
  }
};

} // namespace

int main() {
  const cpu::Habits habits = cpu::own_habits();
  cpu::Team team;
  if (cpu::Crew* const crew = cpu::find_crew(true))
    team.hire(*crew, cpu::threads_allowed(habits, {}), habits);
  void* const openmp = dlopen("libgomp.so.1", RTLD_NOW);
  if (team.threads < 2 || !openmp) {
    std::fprintf(stderr, "this needs two processors, oneTBB and libgomp. %s\n",
                 cpu::why_no_threads().c_str());
    return 1;
  }
  Meeting meeting{team.threads};
  const auto body = [](void* context, std::int64_t, std::int64_t, std::uint64_t) {
    Meeting::attend(context);
  };
  const double ours = best_microseconds(
      [&] { team.for_each(&team, body, &meeting, static_cast<std::int64_t>(team.threads), 0, 0); });
  const auto parallel =
      reinterpret_cast<void (*)(void (*)(void*), void*, unsigned, unsigned)>(dlsym(openmp, "GOMP_parallel"));
  const double theirs = best_microseconds([&] { parallel(Meeting::attend, &meeting, team.threads, 0); });
  std::printf("%lu threads: %.2f us for each fork, and %.2f us with libgomp\n", team.threads, ours, theirs);
  return 0;
}
