#include "client/cpu/workers.h"

#include "client/cpu/exit_gate.h"
#include "client/cpu/quota.h"
#include "client/cpu/tbb.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "support/files.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

namespace perch::cpu {
namespace {

enum : std::uint32_t { idle, loading, ready, failed };

/// Starting this many threads costs about as much as loading the library.
constexpr std::uint32_t most_pioneers = 16;

/// The caller may hold the dynamic loader's lock, as in a constructor.
constexpr std::chrono::milliseconds loading_patience{250};

/// A forked child makes its own, since it has none of the parent's helpers.
struct Workforce {
  Crew crew;
  const Workforce* parents = nullptr; // So that a leak checker can see that it is still owned.
  std::uint32_t depth = fork_depth();
  std::atomic<std::uint32_t> most = 1; // Threads, a caller included.
  std::atomic<std::uint32_t> pioneers = 0;
  Word state = idle;
  const ThreadLibrary* library = nullptr; // Once ready.
  std::string failure;                    // Once failed.
};

constinit std::atomic<Workforce*> current = nullptr;
constinit std::atomic<bool> only_plain_threads = false;

bool summon_plain_thread(Crew& crew, std::uint32_t seat);
bool summon_pioneer(Crew& crew, std::uint32_t seat);

Workforce& workforce() {
  Workforce* known = current.load(std::memory_order_acquire);
  if (known && known->depth == fork_depth())
    return *known;
  auto fresh = std::make_unique<Workforce>();
  fresh->parents = known;
  const bool plain = fresh->depth > 0 || only_plain_threads;
  fresh->state = plain ? ready : idle;
  fresh->crew.open(plain ? summon_plain_thread : summon_pioneer);
  const auto online = static_cast<std::uint32_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  fresh->most = std::min({online, processor_quota().value_or(online), most_threads});
  return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

/// For when oneTBB cannot be used: after a fork, its workers are gone and its locks may be held.
bool summon_plain_thread(Crew& crew, std::uint32_t seat) {
  return start_thread("perch-cpu", [&crew, seat] { crew.serve(seat); });
}

bool summon_worker(Crew& crew, std::uint32_t seat) {
  const Workforce& all = *current;
  const Activity::Ticket ticket = enter_thread_library();
  if (!ticket)
    return summon_plain_thread(crew, seat);
  if (seat >= all.most)
    return false;
  all.library->enqueue(
      seat, [](void* context, std::uint32_t worker) { static_cast<Crew*>(context)->serve(worker); }, &crew);
  return true;
}

/// Once exit has begun it does nothing, and `summon_worker` then needs no library.
Result<> load(Workforce& all) {
  const Activity::Ticket fork_ticket = postpone_fork();
  const Activity::Ticket exit_ticket = enter_thread_library();
  if (!exit_ticket)
    return {};
  const std::string path = parent_path(program_folder()) + "/lib/" + thread_library_file;
  close_thread_library_at_exit();
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  close_thread_library_at_exit();
  all.library = handle ? static_cast<const ThreadLibrary*>(dlsym(handle, thread_library_symbol)) : nullptr;
  if (!all.library)
    return failure(dlerror());
  if (!enter_thread_library())
    return {};
  block_host_signals();
  stop_with_main_thread(all.library->stop);
  try {
    all.most = 1 + all.library->start(all.most - 1);
  } catch (const std::exception& error) {
    return failure(std::string("cannot start threads: ") + error.what());
  }
  return {};
}

void finish_loading(Workforce& all) noexcept {
  bool loaded = false;
  try {
    loaded = load(all).map_error([&](std::string why) { all.failure = std::move(why); }).has_value();
  } catch (const std::bad_alloc&) {
    loaded = false;
  }
  if (loaded)
    all.crew.open(summon_worker);
  store_and_wake(all.state, loaded ? ready : failed);
}

bool claim_loading(Workforce& all) {
  std::uint32_t expected = idle;
  return all.state.compare_exchange_strong(expected, loading);
}

/// Loading takes a millisecond or two, which a program with few calls never wins back. So the first helpers
/// are plain threads.
bool summon_pioneer(Crew& crew, std::uint32_t seat) {
  ++current.load()->pioneers;
  return summon_plain_thread(crew, seat);
}

/// oneTBB reads the environment as it starts, so the caller must not go on to a setenv meanwhile.
void load_now(Workforce& all, bool however_long) {
  const bool claimed = claim_loading(all);
  if (claimed) {
    const auto start = [&] { return start_thread("perch-cpu", [&all] { finish_loading(all); }); };
    if (!shielded(start, [] { return false; }))
      store_and_wake(all.state, idle); // The next call tries again.
  }
  if (claimed || however_long)
    wait_while(all.state, loading, however_long ? Clock::time_point::max() : Clock::now() + loading_patience);
}

} // namespace

void use_plain_threads() {
  only_plain_threads = true;
}

std::uint32_t threads_allowed(const Habits& habits, std::initializer_list<std::uint32_t> limits) {
  const Workforce& all = workforce();
  if (all.state == failed || all.crew.is_hired())
    return 1;
  std::uint32_t threads = all.most;
  const auto keep_to = [&](std::uint32_t limit) { threads = limit > 0 ? std::min(threads, limit) : threads; };
  keep_to(CPU_COUNT(&habits.processors));
  std::ranges::for_each(limits, keep_to);
  return threads;
}

Crew* find_crew(bool wait) {
  Workforce& all = workforce();
  if (all.state == idle)
    watch_main_thread();
  if (wait || (all.state == idle && all.pioneers >= most_pioneers))
    load_now(all, wait);
  return all.state == failed ? nullptr : &all.crew;
}

std::string why_no_threads() {
  const Workforce* const all = current;
  return all && all->state == failed ? all->failure : "";
}

} // namespace perch::cpu
