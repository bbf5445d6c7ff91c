#include "daemon/service/thread_pool.h"

#include <pthread.h>

#include <system_error>

namespace perch {

// The first thread starts at once, so that every task runs even if the system allows no more.
ThreadPool::ThreadPool(const char* name, std::size_t most_threads)
    : name_(name), most_threads_(most_threads) {
  threads_.emplace_back(&ThreadPool::serve, this);
}

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  ending_ = true;
  lock.unlock();
  changed_.notify_all();
  for (std::thread& thread : threads_)
    thread.join();
}

void ThreadPool::run(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.notify_one();
  if (ending_ || busy_ + tasks_.size() <= threads_.size() || threads_.size() == most_threads_)
    return;
  try {
    threads_.emplace_back(&ThreadPool::serve, this);
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the task waits for another thread.
  }
}

void ThreadPool::serve() {
  pthread_setname_np(pthread_self(), name_);
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return ending_ || !tasks_.empty(); });
    if (tasks_.empty())
      return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busy_;
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    --busy_;
  }
}

} // namespace perch
