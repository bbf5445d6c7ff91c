#include "client/cpu/workers.h"

#include "client/cpu/quota.h"
#include "client/cpu/tbb.h"
#include "client/guest/process.h"
#include "support/files.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

namespace perch::cpu {
namespace {

enum : std::uint32_t { idle, loading, ready, failed };

/// A forked child makes its own, since it has none of the parent's helpers.
struct Workforce {
  Crew crew;
  const Workforce* parents = nullptr; // So that a leak checker can see that it is still owned.
  std::uint32_t depth = fork_depth();
  std::atomic<std::uint32_t> most = 1; // Threads, a caller included.
  Word state = idle;
  const ThreadLibrary* library = nullptr; // Once ready.
  std::string failure;                    // Once failed.
};

constinit std::atomic<Workforce*> current = nullptr;

Workforce& workforce() {
  Workforce* known = current.load(std::memory_order_acquire);
  if (known && known->depth == fork_depth())
    return *known;
  auto fresh = std::make_unique<Workforce>();
  fresh->parents = known;
  const auto online = static_cast<std::uint32_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  fresh->most = std::min({online, processor_quota().value_or(online), most_threads});
  return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

bool summon_worker(Crew& crew, std::uint32_t seat) {
  const Workforce& all = *current;
  if (seat >= all.most)
    return false;
  all.library->enqueue(
      seat, [](void* context, std::uint32_t worker) { static_cast<Crew*>(context)->serve(worker); }, &crew);
  return true;
}

/// oneTBB cannot be used after a fork: its workers are gone, and its locks may be held.
bool summon_in_child(Crew& crew, std::uint32_t seat) {
  return start_thread("perch-cpu", [&crew, seat] { crew.serve(seat); });
}

Result<> load(Workforce& all) {
  const Activity::Ticket ticket = postpone_fork();
  if (is_exiting())
    return failure("the process is exiting");
  const std::string path = parent_path(program_folder()) + "/lib/" + thread_library_file;
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  all.library = handle ? static_cast<const ThreadLibrary*>(dlsym(handle, thread_library_symbol)) : nullptr;
  if (!all.library)
    return failure(dlerror());
  block_host_signals();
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

void start_loading(Workforce& all) {
  if (all.depth > 0) {
    all.crew.open(summon_in_child);
    return store_and_wake(all.state, ready);
  }
  bool started = false;
  try {
    started = start_thread("perch-cpu", [&all] { finish_loading(all); });
  } catch (const std::bad_alloc&) {
    started = false;
  }
  if (!started)
    store_and_wake(all.state, idle); // The next call tries again.
}

} // namespace

std::uint32_t threads_allowed(const Habits& habits, std::initializer_list<std::uint32_t> limits) {
  const Workforce& all = workforce();
  if (all.state == failed || all.crew.is_hired() || traps(habits))
    return 1;
  std::uint32_t threads = all.most;
  const auto keep_to = [&](std::uint32_t limit) { threads = limit > 0 ? std::min(threads, limit) : threads; };
  keep_to(CPU_COUNT(&habits.processors));
  std::ranges::for_each(limits, keep_to);
  return threads;
}

Crew* find_crew(bool wait) {
  Workforce& all = workforce();
  if (std::uint32_t state = all.state; state == idle && all.state.compare_exchange_strong(state, loading))
    start_loading(all);
  if (wait)
    wait_while(all.state, loading);
  return all.state == failed ? nullptr : &all.crew;
}

std::string why_no_threads() {
  const Workforce* const all = current;
  return all && all->state == failed ? all->failure : "";
}

} // namespace perch::cpu
