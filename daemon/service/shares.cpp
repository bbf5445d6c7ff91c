// The limits of the queue. A request that finds one reached may still take the place of a waiting compile:
// one of a lower priority, or one of whoever holds more of the queue. So nobody can shut others out by
// filling it, whether with prefetches or under many labels.
#include "daemon/service/turns.h"

#include <algorithm>
#include <tuple>

namespace perch {

Turns::Claim* Turns::least_deserving(const Claim& newcomer, Measure measure, const Account* within,
                                     const std::vector<Displaced>& displaced) const {
  const auto excess = [&](const Claim& claim) {
    return std::tuple(claim.priority.load(), claim.caller_->*measure, claim.client_->*measure);
  };
  Claim* worst = nullptr;
  for (Claim* claim : claims_)
    if (claim->state_ == Claim::State::waiting &&
        (!within || claim->caller_ == within || claim->client_ == within) &&
        excess(*claim) > excess(newcomer) && (!worst || excess(*claim) >= excess(*worst)) &&
        std::ranges::find(displaced, claim, &Displaced::claim) == displaced.end())
      worst = claim;
  return worst;
}

/// The accounts include the claim already. Those that it displaces are taken out of them.
Result<> Turns::make_room(const Claim& claim, const Caller& caller, std::vector<Displaced>& displaced) {
  struct Bound {
    const Account* account;
    Measure measure;
    std::uint64_t limit;
    std::string text;
  };
  const Bound bounds[] = {
      // On one machine nearly everything has the same user, so there each build or program has a share.
      {caller.local ? claim.client_ : claim.caller_, &Account::claims, limits_.client_share,
       "this client holds its share of " + std::to_string(limits_.client_share) + " compiles (client-share)"},
      {&total_, &Account::claims, limits_.length,
       "its queue holds the limit of " + std::to_string(limits_.length) + " compiles (queue-length)"},
      {&total_, &Account::bytes, limits_.bytes ? limits_.bytes : UINT64_MAX,
       "its queue would pass the limit of " + std::to_string(limits_.bytes >> 20) + " MiB (queue-size)"}};
  for (const auto& [account, measure, limit, text] : bounds)
    // One request may always be alone in the queue, or it would be refused as busy for ever.
    while (account->*measure > limit && account->claims > 1) {
      Claim* const other = least_deserving(claim, measure, account == &total_ ? nullptr : account, displaced);
      if (!other)
        return failure(text);
      charge(*other, -1);
      displaced.push_back({other, text});
    }
  return {};
}

Result<std::vector<Turns::Displaced>> Turns::admit(Claim& claim, const Client& client, std::uint64_t bytes,
                                                   Clock::time_point now) {
  insert(claim, client, bytes, now);
  std::vector<Displaced> displaced;
  const Result<> made = make_room(claim, client.caller, displaced);
  for (const Displaced& other : displaced)
    charge(*other.claim, 1);
  if (made)
    return displaced;
  remove(claim);
  return failure(made.error());
}

} // namespace perch
