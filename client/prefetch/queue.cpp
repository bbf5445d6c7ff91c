#include "client/prefetch/queue.h"

#include "cache/store.h"
#include "client/fetch/cache_visit.h"
#include "client/guest/shield.h"
#include "client/prefetch/sources.h"
#include "proto/frame.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"

#include <poll.h>

namespace perch {
namespace {

constexpr std::size_t most_under_way = 4;
constexpr int look_for_more_ms = 50;

/// A program that answers in frames of CompileReply: a courier with one, or `perch prefetch` with many.
struct Errand {
  std::string name;
  Descriptor socket;
  bool has_many_replies = false;
};

/// The thread's side of a queue.
class Sender {
public:
  explicit Sender(PrefetchQueue& queue) : queue_(queue), settings_(*queue.settings) {}

  /// Returns once it has marked the queue as no longer busy.
  void run() {
    for (;;) {
      auto lock = lock_state();
      if (queue_.dropped || is_exiting() || (queue_.waiting.empty() && under_way_.empty()))
        return store_and_wake(queue_.busy, 0);
      if (queue_.waiting.empty() || under_way_.size() == most_under_way) {
        lock.unlock();
        collect();
        continue;
      }
      Prefetch next = std::move(queue_.waiting.front());
      queue_.waiting.pop_front();
      lock.unlock();
      const std::size_t before = under_way_.size();
      start(next);
      if (under_way_.size() == before)
        end_one();
    }
  }

private:
  void start(Prefetch& prefetch) {
    const std::string& name = prefetch.name;
    if (prefetch.request)
      return send(name, std::move(*prefetch.request));
    if (is_folder(name))
      return add_folder(name);
    if (is_database(name))
      return hand_over(name);
    if (Result<std::string> module = read_module_file(name))
      send(name, {std::move(*module), settings_.compile});
    else
      count("", {.status = CompileStatus::rejected, .error = module.error()});
  }

  void add_folder(const std::string& folder) {
    Listing listing = list_modules(folder);
    for (const std::string& error : listing.errors)
      count("", {.status = CompileStatus::rejected, .error = error});
    const auto lock = lock_state();
    queue_.counts.pending += listing.files.size();
    for (std::string& path : listing.files)
      queue_.waiting.push_back({std::move(path)});
  }

  bool is_cached(const Key& key) const {
    const std::string& directory = settings_.daemon.cache_directory;
    const Result<CacheVisit> visit = visit_cache(directory);
    return visit && read_cached_artifact(directory, key).value_or(std::nullopt);
  }

  void send(const std::string& name, CompileRequest request) {
    request.prefetch = true;
    if (is_cached(compute_key(request.module, request.options)))
      return count(name, {.status = CompileStatus::cached});
    // A child that inherited the courier's end of the socket would hide the courier's death.
    Activity::Ticket unforked = postpone_fork();
    Result<Descriptor> courier = start_courier(settings_.daemon);
    unforked.reset();
    if (!courier)
      return count(name, {.error = courier.error()});
    if (const Result<> sent = write_frame(courier->get(), encode(request)); !sent)
      return count(name, {.error = "perch-courier did not take the request: " + sent.error()});
    under_way_.push_back({name, std::move(*courier)});
  }

  /// A database needs a JSON parser and compilers that are children, and neither belongs in a host.
  void hand_over(const std::string& database) {
    Command command{{program_folder() + "/perch", "prefetch", "--replies", database},
                    settings_.daemon.environment};
    set_variable(*command.environment, "PERCH_CACHE_DIR", settings_.daemon.cache_directory);
    set_variable(*command.environment, "PERCH_SERVER", settings_.daemon.server);
    set_variable(*command.environment, "LD_PRELOAD", "");
    const Activity::Ticket unforked = postpone_fork();
    auto ends = socket_pair();
    const Result<> started = ends ? start_detached(command, ends->second.get()) : failure(ends.error());
    if (!started)
      return count(database, {.error = started.error()});
    under_way_.push_back({database, std::move(ends->first), true});
  }

  void collect() {
    std::vector<pollfd> events;
    events.reserve(under_way_.size());
    for (const Errand& errand : under_way_)
      events.push_back({errand.socket.get(), POLLIN, 0});
    poll(events.data(), events.size(), look_for_more_ms);
    for (std::size_t i = events.size(); i-- > 0;)
      if (events[i].revents != 0 && !take_reply(under_way_[i])) {
        under_way_.erase(under_way_.begin() + i);
        end_one();
      }
  }

  /// Returns whether more may follow.
  bool take_reply(const Errand& errand) {
    const Result<std::string> frame = read_frame(errand.socket.get());
    if (errand.has_many_replies && frame && frame->empty()) // The end, as opposed to a crash.
      return false;
    const Result<CompileReply> reply = frame.and_then(decode_reply);
    if (!reply)
      count(errand.name, {.error = "there was no reply: " + reply.error()});
    else
      count(errand.has_many_replies ? "" : errand.name, *reply);
    return reply && errand.has_many_replies;
  }

  /// `name` is empty if the error has it already.
  void count(const std::string& name, const CompileReply& reply) {
    const bool failed = reply.status != CompileStatus::compiled && reply.status != CompileStatus::cached;
    const std::string error = (name.empty() ? "" : name + ": ") + reply.error;
    if (failed)
      settings_.policy.log.write(LogLevel::warn, "not prefetched: " + error);
    const auto lock = lock_state();
    perch_prefetch_counts& counts = queue_.counts;
    ++(failed ? counts.failed : reply.status == CompileStatus::cached ? counts.cached : counts.compiled);
    if (failed && !queue_.first_failure)
      queue_.first_failure = {.status = reply.status, .error = error};
  }

  void end_one() {
    const auto lock = lock_state();
    --queue_.counts.pending;
  }

  PrefetchQueue& queue_;
  const Settings& settings_;
  std::vector<Errand> under_way_;
};

/// When memory has run out, whoever waits must still be woken.
void give_up(PrefetchQueue& queue) {
  const auto lock = lock_state();
  queue.waiting.clear();
  queue.counts.failed += std::exchange(queue.counts.pending, 0);
  queue.first_failure = {.error = "out of memory"};
  store_and_wake(queue.busy, 0);
}

} // namespace

bool add_prefetch(const std::shared_ptr<PrefetchQueue>& queue, Prefetch prefetch) {
  prepare_cache_visits();
  auto lock = lock_state();
  queue->waiting.push_back(std::move(prefetch));
  ++queue->counts.pending;
  if (queue->busy.exchange(1) != 0)
    return true;
  lock.unlock();
  const auto send_all = [queue] { shielded([&] { Sender(*queue).run(); }, [&] { give_up(*queue); }); };
  if (shielded([&] { return start_thread("perch-prefetch", send_all); }, [] { return false; }))
    return true;
  give_up(*queue);
  return false;
}

void drop_prefetches(PrefetchQueue& queue) {
  const auto lock = lock_state();
  queue.dropped = true;
}

} // namespace perch
