#include "client/fetch/desk.h"

#include "client/fetch/bell.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"

#include <algorithm>
#include <list>
#include <thread>

namespace perch {

using Jobs = std::list<Job>; // Moving one from list to list cannot fail.

/// All under lock_state. A forked child makes its own.
struct Desk {
  const Desk* parents = nullptr; // So that a leak checker can see that it is still owned.
  std::uint32_t depth = fork_depth();

  Jobs fresh;
  Jobs missed; // They wait for a courier.
  Jobs sent;   // Only the clerk changes this list.
  Bell bell;

  bool staffed = false;
  bool has_standby = false;
  std::uint64_t absences = 0;
  Clock::time_point free_from; // A standby leaves the desk to an absent clerk until then.

  bool has_jobs() const { return !fresh.empty() || !missed.empty() || !sent.empty(); }
};

namespace {

using Lock = std::unique_lock<std::mutex>;

constexpr std::chrono::microseconds grace{500}; // Far longer than a resolver takes to look up a name.
constexpr std::chrono::milliseconds linger{
    100}; // Modules come in bursts, and waking is cheaper than starting.

constinit Desk* current = nullptr;
constinit thread_local Desk* own_desk = nullptr; // Set while this thread is the clerk.

bool is_current(const Desk* desk) {
  return desk && desk->depth == fork_depth();
}

/// Runs a step without the lock. A job that goes on joins the list `next`.
void work_on(Jobs& from, Jobs::iterator job, bool (*step)(Job&) noexcept, Jobs& next, Lock& lock) {
  Jobs taken;
  taken.splice(taken.end(), from, job);
  lock.unlock();
  if (step(taken.front()))
    taken.clear();
  lock.lock();
  next.splice(next.end(), taken);
}

/// Whether nobody would miss the couriers' replies. Until the desk closes they still count against the limit.
bool awaits_nothing(const Desk& desk) {
  return desk.missed.empty() && std::ranges::all_of(desk.sent, [](const Job& job) {
           return job.released && job.exchange && job.exchange->is_delivered();
         });
}

/// Waits for a new job or a courier, and serves the latter. False once there has long been nothing to do.
bool wait_for_work(Desk& desk, Lock& lock) {
  for (Job& job : desk.missed)
    job.undelivered.reset(); // Exit does not wait for a request that is behind other compiles.
  std::array<pollfd, most_couriers + 1> events{};
  std::size_t count = 0;
  for (const Job& job : desk.sent)
    events[count++] = job.exchange ? job.exchange->awaited() : pollfd{-1};
  const bool idle = awaits_nothing(desk);
  if (!desk.bell.wait(lock, std::span(events).first(count + 1), idle ? std::optional(linger) : std::nullopt))
    return !idle || !desk.fresh.empty() || !desk.missed.empty();
  auto job = desk.sent.begin();
  for (std::size_t i = 0; i < count; ++i, ++job)
    if (events[i].revents != 0) {
      work_on(desk.sent, job, hear_from_daemon, desk.sent, lock);
      break;
    }
  return true;
}

/// Hits come first, since each takes less time than starting one courier.
void serve(Desk& desk, Lock& lock) {
  desk.staffed = true;
  own_desk = &desk;
  while (own_desk) {
    if (!desk.fresh.empty())
      work_on(desk.fresh, desk.fresh.begin(), look_nearby, desk.missed, lock);
    else if (!desk.missed.empty() && desk.sent.size() < most_couriers)
      work_on(desk.missed, desk.missed.begin(), send_to_daemon, desk.sent, lock);
    else if (!wait_for_work(desk, lock))
      break;
  }
}

void stand_by(Desk& desk);

/// Sees to it that somebody will come to the desk's jobs. False if no thread could be started.
bool call_for_service(Desk& desk, Lock lock) {
  if (desk.staffed) {
    desk.bell.ring(std::move(lock));
    return true;
  }
  if (!desk.has_jobs() || std::exchange(desk.has_standby, true))
    return true;
  lock.unlock();
  if (shielded([&] { return start_thread("perch-fetch", [&desk] { stand_by(desk); }); },
               [] { return false; }))
    return true;
  lock.lock();
  desk.has_standby = false;
  return false;
}

void stand_by(Desk& desk) {
  Jobs abandoned; // Outlives the lock, which destroying a module takes.
  Lock lock = lock_state();
  // A resolver is called once for each symbol, so this stays for as long as absences keep coming.
  for (std::uint64_t seen = 0;
       desk.staffed ? std::exchange(seen, desk.absences) != desk.absences : Clock::now() < desk.free_from;) {
    lock.unlock();
    std::this_thread::sleep_for(grace);
    lock.lock();
  }
  desk.has_standby = false;
  if (desk.staffed)
    return;
  serve(desk, lock);
  if (std::exchange(own_desk, nullptr)) {
    abandoned.swap(desk.sent);
    desk.bell.put_away();
    desk.staffed = false;
    lock.unlock();
    for (Job& job : abandoned)
      job.deliver({}); // If its own `on_miss` released it, a thread may still be waiting for it.
  } else if (is_current(&desk)) {
    call_for_service(desk, std::move(lock)); // For a job that `on_miss` held back.
  }
}

} // namespace

bool hand_in(Job job) {
  Jobs added; // Outlives the lock.
  const Job* const address = &added.emplace_back(std::move(job));
  Lock lock = lock_state();
  if (!is_current(current))
    current = new Desk{current};
  Desk& desk = *current;
  desk.fresh.splice(desk.fresh.end(), added);
  if (call_for_service(desk, std::move(lock)))
    return true;
  lock = lock_state();
  const auto found = std::ranges::find(desk.fresh, address, [](const Job& queued) { return &queued; });
  if (found != desk.fresh.end()) // An absent clerk may have come back for it.
    added.splice(added.end(), desk.fresh, found);
  return added.empty();
}

void note_release() {
  if (Lock lock = lock_state(); is_current(current) && !current->sent.empty())
    current->bell.ring(std::move(lock));
}

Absence::Absence() noexcept : left_(std::exchange(own_desk, nullptr)) {
  if (!left_)
    return;
  Lock lock = lock_state();
  left_->staffed = false;
  left_->free_from = Clock::now() + grace;
  ++left_->absences;
  call_for_service(*left_, std::move(lock));
}

Absence::~Absence() {
  if (!is_current(left_))
    return;
  if (const Lock lock = lock_state(); !std::exchange(left_->staffed, true))
    own_desk = left_;
}

} // namespace perch
