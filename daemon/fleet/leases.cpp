#include "daemon/fleet/leases.h"

#include "cache/seal.h"

namespace perch {
namespace {

// Whoever can write to Redis may have left a value of another type or of any size, or a lease with no expiry.
// pcall gives a table for the first. An entry is told from others by its first bytes, which are its seal.
constexpr std::string_view ask_script = R"(
local mine, term, take_over, seen, seal_bytes, largest = unpack(ARGV)
local start = redis.pcall('GETRANGE', KEYS[1], 0, seal_bytes - 1)
if type(start) ~= 'string' then
  if seen ~= '?' then return {'entry', '?'} end
elseif start ~= '' and start ~= seen then
  return {'entry', redis.call('STRLEN', KEYS[1]) <= tonumber(largest) and redis.call('GET', KEYS[1]) or start}
end
local lease = redis.pcall('GETRANGE', KEYS[2], 0, 99)
if type(lease) == 'string' and lease ~= take_over and redis.call('PTTL', KEYS[2]) > 0 then
  return {'held', lease}
end
redis.call('SET', KEYS[2], mine, 'PX', term)
return {'leased', ''}
)";

// An empty value releases the lease.
constexpr std::string_view renew_script = R"(
for i, name in ipairs(KEYS) do
  local owner, value, lease = ARGV[2 * i], ARGV[2 * i + 1], redis.pcall('GET', name)
  if type(lease) == 'string' and lease:match('^%S+') == owner then
    if value == '' then redis.call('DEL', name) else redis.call('SET', name, value, 'PX', ARGV[1]) end
  end
end
)";

// The release comes first because a full Redis refuses only the first write of a script, and a lease must not
// outlive its compile for that. So a script can exceed `maxmemory` by one entry for each lease that was held.
constexpr std::string_view publish_script = R"(
local owner, entry, expiry, when = unpack(ARGV)
local lease = redis.pcall('GET', KEYS[2])
local held = type(lease) == 'string' and lease:match('^%S+') == owner
if held then redis.call('DEL', KEYS[2]) end
if entry == '' or not (held or when == 'always') then return 0 end
if expiry == '0' then redis.call('SET', KEYS[1], entry) else redis.call('SET', KEYS[1], entry, 'PX', expiry) end
return 1
)";

} // namespace

Leases::Leases(Redis& redis, std::string instance, std::chrono::milliseconds term)
    : redis_(redis), instance_(std::move(instance)), term_(term), tender_([this] { tend(); }) {}

Leases::~Leases() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  wake_.notify_all();
  tender_.join();
}

void Leases::tend() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || !dropped_.empty()) {
    wake_.wait_for(lock, term_ / 4, [&] { return stopping_ || !dropped_.empty(); });
    if (!held_.empty() || !dropped_.empty())
      renew(lock);
  }
}

void Leases::renew(std::unique_lock<std::mutex>& lock) {
  std::vector<std::string> names;
  std::vector<std::string> arguments{std::to_string(term_.count())};
  for (const auto& [name, owner] : std::exchange(dropped_, {})) {
    names.push_back(name);
    arguments.insert(arguments.end(), {owner, ""});
  }
  for (const Bid* bid : held_) {
    names.push_back(bid->lease_name_);
    arguments.insert(arguments.end(), {bid->owner_, bid->lease_value()});
  }
  lock.unlock();
  const std::string count = std::to_string(names.size());
  std::vector<std::string_view> command{"EVAL", renew_script, count};
  command.insert(command.end(), names.begin(), names.end());
  command.insert(command.end(), arguments.begin(), arguments.end());
  redis_.run(command);
  lock.lock();
}

Leases::Bid::Bid(Leases& leases, std::string name, std::function<bool()> is_awaited)
    : leases_(leases), name_(std::move(name)), is_awaited_(std::move(is_awaited)) {
  const std::lock_guard lock(leases_.mutex_);
  owner_ = leases_.instance_ + "-" + std::to_string(++leases_.bids_);
}

Leases::Bid::~Bid() {
  if (!place_)
    return;
  const std::lock_guard lock(leases_.mutex_);
  leases_.held_.erase(*place_);
  leases_.dropped_.emplace_back(lease_name_, owner_);
  leases_.wake_.notify_all();
}

std::string Leases::Bid::lease_value() const {
  return owner_ + (is_awaited_() ? " awaited" : " unawaited");
}

Leases::Bid::Answer Leases::Bid::ask(std::string_view take_over) {
  const std::string mine = lease_value();
  const std::string term = std::to_string(leases_.term_.count());
  const std::string start = std::to_string(seal_bytes);
  const std::string largest = std::to_string(largest_redis_value);
  const std::string_view command[] = {"EVAL", ask_script, "2",   name_, lease_name_, mine,
                                      term,   take_over,  seen_, start, largest};
  std::optional<RedisReply> reply = leases_.redis_.run(command);
  if (!reply || reply->size() != 2)
    return {};
  std::string& value = reply->back();
  if (reply->front() == "entry") {
    seen_ = value.substr(0, seal_bytes);
    return {Answer::Kind::entry, std::move(value)};
  }
  if (reply->front() == "held")
    return {Answer::Kind::held, std::move(value)};
  const std::lock_guard lock(leases_.mutex_);
  if (!place_)
    place_ = leases_.held_.insert(leases_.held_.end(), this);
  return {Answer::Kind::leased};
}

bool Leases::Bid::publish(std::string_view entry, std::chrono::milliseconds expiry, When when) {
  if (place_) {
    const std::lock_guard lock(leases_.mutex_);
    leases_.held_.erase(*std::exchange(place_, std::nullopt));
  }
  const std::string milliseconds = std::to_string(expiry.count());
  const std::string_view command[] = {"EVAL",
                                      publish_script,
                                      "2",
                                      name_,
                                      lease_name_,
                                      owner_,
                                      entry.size() <= largest_redis_value ? entry : std::string_view(),
                                      milliseconds,
                                      when == When::always ? "always" : "held"};
  return leases_.redis_.run(command) == RedisReply{"1"};
}

} // namespace perch
