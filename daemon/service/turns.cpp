// The order of service. shares.cpp has the limits.
#include "daemon/service/turns.h"

#include <algorithm>
#include <tuple>

namespace perch {

void Turns::open_accounts(Claim& claim, const Client& client) {
  // A newcomer joins the round at its end. At the front, clients that ask for one compile at a time could
  // keep a client with a backlog waiting for ever.
  const Account fresh{.last_turn = ++turn_};
  claim.caller_ = &callers_.try_emplace(client.caller.name, fresh).first->second;
  claim.client_ = &clients_.try_emplace({client.caller.name, client.label}, fresh).first->second;
}

void Turns::close_empty_accounts() {
  const auto is_empty = [](const auto& entry) { return entry.second.claims == 0; };
  std::erase_if(callers_, is_empty);
  std::erase_if(clients_, is_empty);
}

void Turns::charge(const Claim& claim, int sign) {
  for (Account* account : {&total_, claim.caller_, claim.client_}) {
    account->claims += sign;
    account->bytes += sign * claim.bytes_;
    account->running += claim.state_ == Claim::State::running ? sign : 0;
  }
}

void Turns::set_state(Claim& claim, Claim::State state) {
  charge(claim, -1);
  claim.state_ = state;
  charge(claim, 1);
  claim.caller_->last_turn = claim.client_->last_turn = ++turn_;
}

void Turns::insert(Claim& claim, const Client& client, std::uint64_t bytes, Clock::time_point now) {
  claim.bytes_ = bytes;
  claim.errand_due_ = errands_ > 0;
  claim.arrived_ = now;
  claim.was_awaited_ = claim.priority == Priority::awaited;
  open_accounts(claim, client);
  charge(claim, 1);
  claims_.push_back(&claim);
}

void Turns::remove(Claim& claim) {
  if (claim.state_ != Claim::State::waiting)
    set_state(claim, Claim::State::waiting);
  charge(claim, -1);
  std::erase(claims_, &claim);
  close_empty_accounts();
}

void Turns::join(Claim& claim, const Client& client, Priority priority) {
  const Priority before = claim.priority;
  claim.priority = std::min(before, priority);
  if (priority == Priority::awaited) {
    claim.was_awaited_ = true;
    if (claim.state_ == Claim::State::running && claim.idle && !claim.cancel.exchange(true))
      ++preempted_;
  }
  if (priority > before || (priority == before && claim.state_ != Claim::State::waiting))
    return;

  charge(claim, -1);
  Account* const caller = claim.caller_;
  Account* const label = claim.client_;
  open_accounts(claim, client);
  if (priority == before &&
      std::tie(claim.caller_->claims, claim.client_->claims) >= std::tie(caller->claims, label->claims)) {
    claim.caller_ = caller;
    claim.client_ = label;
  }
  charge(claim, 1);
  close_empty_accounts();
}

Turns::Claim* Turns::next(Clock::time_point now, bool for_errand) const {
  const auto place = [&](const Claim& claim) {
    const Priority lowest = now - claim.arrived_ < longest_neglect ? Priority::abandoned : Priority::prefetch;
    return std::tuple(std::min(claim.priority.load(), lowest), claim.caller_->running,
                      claim.caller_->last_turn, claim.client_->running, claim.client_->last_turn);
  };
  Claim* first = nullptr;
  for (Claim* claim : claims_)
    if (claim->state_ == Claim::State::waiting && claim->errand_due_ == for_errand &&
        (!first || place(*claim) < place(*first)))
      first = claim;
  return first;
}

void Turns::seat(Claim& claim) {
  set_state(claim, Claim::State::running);
  claim.idle = !claim.was_awaited_;
}

std::vector<Turns::Claim*> Turns::start(Clock::time_point now) {
  std::vector<Claim*> started;
  for (std::size_t away = std::ranges::count(claims_, Claim::State::on_errand, &Claim::state_);
       away < errands_; ++away) {
    Claim* const claim = next(now, true);
    if (!claim || (claim->priority != Priority::awaited && 2 * away >= errands_))
      break;
    set_state(*claim, Claim::State::on_errand);
    claim->errand_due_ = false;
    started.push_back(claim);
  }
  while (total_.running < slots_) {
    Claim* const claim = next(now, false);
    if (!claim)
      break;
    seat(*claim);
    started.push_back(claim);
  }
  if (preempts_)
    preempt_for_awaited();
  return started;
}

void Turns::preempt_for_awaited() {
  std::ptrdiff_t wanted = 0;
  for (const Claim* claim : claims_) {
    // One that has been cancelled frees its slot soon, and will want one again if it is awaited.
    const bool leaving = claim->state_ == Claim::State::running && claim->cancel;
    wanted += (claim->state_ == Claim::State::waiting || leaving) && claim->priority == Priority::awaited;
    wanted -= leaving;
  }
  // The newest has the least to lose.
  for (const Priority priority : {Priority::abandoned, Priority::prefetch})
    for (auto newest = claims_.rbegin(); newest != claims_.rend() && wanted > 0; ++newest)
      if (Claim& claim = **newest; claim.state_ == Claim::State::running && claim.priority == priority &&
                                   !claim.cancel && !claim.gave_way_) {
        claim.gave_way_ = !claim.idle;
        claim.cancel = true;
        ++preempted_;
        --wanted;
      }
}

bool Turns::take_slot(Claim& claim) {
  if (claim.state_ == Claim::State::on_errand && total_.running < slots_)
    seat(claim);
  if (claim.state_ != Claim::State::running)
    claim.cancel = true;
  return !claim.cancel;
}

void Turns::requeue(Claim& claim) {
  set_state(claim, Claim::State::waiting);
  claim.cancel = false;
}

std::vector<Turns::Claim*> Turns::waiting() const {
  std::vector<Claim*> found = claims_;
  std::erase_if(found, [](const Claim* claim) { return claim->state_ != Claim::State::waiting; });
  return found;
}

void Turns::describe(DaemonStatus& status) const {
  status.jobs = slots_;
  status.queue_limit = limits_.length;
  status.queue_bytes = total_.bytes;
  status.compiling = total_.running;
  status.queued = total_.claims - total_.running;
  status.preempted = preempted_;

  std::map<const Account*, std::size_t> rows;
  for (const auto& [name, account] : clients_) {
    rows[&account] = status.clients.size();
    status.clients.push_back(
        {.caller = name.first, .client = name.second, .compiling = account.running, .bytes = account.bytes});
  }
  for (const Claim* claim : claims_) {
    const Priority priority = claim->priority;
    status.prefetches += priority == Priority::prefetch;
    if (claim->state_ == Claim::State::running)
      continue;
    ClientLoad& row = status.clients[rows[claim->client_]];
    ++(priority == Priority::awaited    ? row.awaited
       : priority == Priority::prefetch ? row.prefetches
                                        : row.abandoned);
  }
  for (const ClientLoad& row : status.clients) {
    status.queued_awaited += row.awaited;
    status.queued_prefetches += row.prefetches;
    status.queued_abandoned += row.abandoned;
  }
}

} // namespace perch
