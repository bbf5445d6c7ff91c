#pragma once

#include "cli/prefetch/job.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <set>
#include <thread>

namespace perch::cli {

/// Performs jobs in the order in which they come, a few at a time.
class Pool {
public:
  /// Told of each job that ends, by one thread at a time.
  using Listener = std::function<void(const Job& job, const Outcome& outcome)>;

  Pool(Destination destination, unsigned threads, Listener listener);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Waits for all the jobs.
  ~Pool();

  /// Does nothing if the same job is waiting, for that one has not read its file yet.
  void add(Job job);

private:
  void work();

  const Destination destination_;
  const unsigned most_threads_;
  const Listener listener_;
  std::mutex listening_;
  std::mutex mutex_; // Guards all that follows.
  std::condition_variable changed_;
  std::deque<Job> waiting_;
  std::set<std::vector<std::string>> identities_; // Of those.
  bool ending_ = false;
  std::vector<std::thread> threads_;
};

/// Equal for jobs that do the same.
std::vector<std::string> identity_of(const Job& job);

} // namespace perch::cli
