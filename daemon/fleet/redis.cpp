#include "daemon/fleet/redis.h"

#include <spdlog/spdlog.h>

namespace perch {
namespace {

constexpr unsigned most_links = 8;
constexpr std::chrono::seconds probe_interval{1};
constexpr std::string_view ping[] = {"PING"};

} // namespace

Redis::Redis(RedisServer server)
    : server_(std::move(server)), status_{.address = server_.url, .fault = "it has not answered yet"},
      watcher_([this] { watch(); }) {}

Redis::~Redis() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  stop_.notify_all();
  watcher_.join();
}

std::optional<RedisReply> Redis::run(std::span<const std::string_view> command) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, server_.timeout,
                    [&] { return state_ == State::down || (state_ == State::up && busy_ < most_links); });
  if (state_ != State::up || busy_ == most_links)
    return std::nullopt;
  ++busy_;
  std::erase_if(idle_, [](const RedisLink& link) { return link.is_closed(); });
  Result<RedisLink> link = failure("none is idle");
  if (!idle_.empty()) {
    link = std::move(idle_.back());
    idle_.pop_back();
  }
  const std::string ip_address = ip_address_;
  lock.unlock();

  if (!link)
    link = RedisLink::open(server_, ip_address);
  Result<RedisReply> reply = link.and_then([&](RedisLink& open) { return open.run(command); });

  lock.lock();
  --busy_;
  changed_.notify_one();
  if (!reply) {
    open_breaker_locked(reply.error());
    return std::nullopt;
  }
  if (state_ == State::up && ip_address == ip_address_)
    idle_.push_back(std::move(*link));
  return std::move(*reply);
}

// An error in a reply counts too. After a failover it is how the old primary says that the name has moved.
void Redis::open_breaker_locked(const std::string& fault) {
  if (state_ != State::down)
    spdlog::warn("carrying on without Redis at {}: {}", server_.url, fault);
  state_ = State::down;
  status_.fault = fault;
  ++status_.errors;
  idle_.clear();
  changed_.notify_all();
}

void Redis::reconnect() {
  const Result<std::vector<std::string>> addresses = resolve(server_);
  std::string fault = addresses ? "it has no address" : addresses.error();
  for (const std::string& address : addresses.value_or(std::vector<std::string>())) {
    Result<RedisLink> link = RedisLink::open(server_, address);
    if (const Result<RedisReply> pong = link.and_then([](RedisLink& open) { return open.run(ping); });
        !pong) {
      fault = pong.error();
      continue;
    }
    spdlog::info("sharing results through Redis at {}", server_.url);
    const std::lock_guard lock(mutex_);
    state_ = State::up;
    status_.fault.clear();
    ip_address_ = address;
    idle_.push_back(std::move(*link));
    changed_.notify_all();
    return;
  }
  const std::lock_guard lock(mutex_);
  open_breaker_locked(fault);
}

void Redis::watch() {
  std::unique_lock lock(mutex_);
  do {
    const bool up = state_ == State::up;
    lock.unlock();
    if (up)
      run(ping); // So that it is seldom a request that finds the fault.
    else
      reconnect();
    lock.lock();
  } while (!stop_.wait_for(lock, probe_interval, [&] { return stopping_; }));
}

PeerStatus Redis::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

} // namespace perch
