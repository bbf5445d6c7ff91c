#include "client/guest/gate.h"

#include "client/guest/process.h"
#include "client/guest/shield.h"

namespace perch {

Activity::Ticket Gate::enter() {
  Activity::Ticket ticket = inside_.enter();
  return closed_ ? nullptr : std::move(ticket);
}

void Gate::close() noexcept {
  const Shield shield;
  if (fork_depth() == 0 && !closed_.exchange(true))
    inside_.wait_until_idle(Clock::now() + patience_);
}

} // namespace perch
