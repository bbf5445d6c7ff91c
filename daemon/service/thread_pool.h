#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace perch {

/// Runs tasks in order of arrival, on threads that it starts as they are needed. Any thread may call it.
class ThreadPool {
public:
  ThreadPool(const char* name, std::size_t most_threads);

  /// Runs the tasks that are left. Only they may add more.
  ~ThreadPool();

  void run(std::function<void()> task);

private:
  void serve();

  const char* const name_;
  const std::size_t most_threads_;
  std::mutex mutex_; // Guards all that follows.
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  bool ending_ = false;
};

} // namespace perch
