#include "client/guest/process.h"

#include "client/guest/shield.h"

#include <csignal>

namespace perch {
namespace {

constexpr std::chrono::milliseconds fork_patience{500};
constexpr std::chrono::milliseconds exit_patience{250};

constinit std::mutex state_mutex;
constinit Activity before_fork;
constinit Activity before_exit;
constinit Word depth = 0;
constinit std::atomic<bool> untidy = false;
constinit std::atomic<bool> exiting = false;

// The wait has a limit because the forking thread may hold what a ticket's holder needs: the loader's lock,
// if it forks in a constructor.
void prepare_fork() {
  const Shield shield;
  const Clock::time_point deadline = Clock::now() + fork_patience;
  state_mutex.lock();
  while (!before_fork.idle() && Clock::now() < deadline) {
    state_mutex.unlock();
    before_fork.wait_until_idle(deadline);
    state_mutex.lock();
  }
}

void resume_parent() {
  state_mutex.unlock();
}

void resume_child() {
  ++depth;
  if (!before_fork.idle())
    untidy = true;
  before_fork.forget();
  before_exit.forget();
  state_mutex.unlock();
}

struct Task {
  const char* name;
  std::function<void()> work;
};

void* run_task(void* argument) {
  const std::unique_ptr<Task> task(static_cast<Task*>(argument));
  pthread_setname_np(pthread_self(), task->name);
  shielded(task->work);
  return nullptr;
}

} // namespace

void watch_for_fork() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(prepare_fork, resume_parent, resume_child); });
}

std::unique_lock<std::mutex> lock_state() {
  return std::unique_lock(state_mutex);
}

std::uint32_t fork_depth() {
  return depth.load(std::memory_order_relaxed);
}

Activity::Ticket postpone_fork() {
  const auto lock = lock_state();
  return before_fork.enter();
}

bool fork_was_untidy() {
  return untidy;
}

Activity::Ticket postpone_exit() {
  return before_exit.enter();
}

void wind_down() {
  exiting = true;
  const Clock::time_point deadline = Clock::now() + exit_patience;
  before_exit.wait_until_idle(deadline);
  before_fork.wait_until_idle(deadline);
}

bool is_exiting() {
  return exiting;
}

bool start_thread(const char* name, std::function<void()> work) {
  auto* task = new Task{name, std::move(work)};
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  const bool started = pthread_create(&thread, nullptr, run_task, task) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (started)
    pthread_detach(thread);
  else
    delete task;
  return started;
}

} // namespace perch
