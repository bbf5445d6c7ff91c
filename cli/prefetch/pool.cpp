#include "cli/prefetch/pool.h"

namespace perch::cli {

std::vector<std::string> identity_of(const Job& job) {
  std::vector<std::string> identity = job.command ? job.command->words : std::vector<std::string>();
  identity.insert(identity.end(), {job.command ? job.command->directory : "", job.path, job.error});
  return identity;
}

Pool::Pool(Destination destination, unsigned threads, Listener listener)
    : destination_(std::move(destination)), most_threads_(threads), listener_(std::move(listener)) {}

Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_)
    thread.join();
}

void Pool::add(Job job) {
  const std::lock_guard lock(mutex_);
  if (!identities_.insert(identity_of(job)).second)
    return;
  waiting_.push_back(std::move(job));
  if (threads_.size() < most_threads_)
    threads_.emplace_back([this] { work(); });
  changed_.notify_one();
}

void Pool::work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ending_ || !waiting_.empty(); });
    if (waiting_.empty())
      return;
    const Job job = std::move(waiting_.front());
    waiting_.pop_front();
    identities_.erase(identity_of(job));
    lock.unlock();

    const Outcome outcome = perform(job, destination_);
    const std::lock_guard one_at_a_time(listening_);
    listener_(job, outcome);
  }
}

} // namespace perch::cli
