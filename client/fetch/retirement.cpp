#include "client/fetch/retirement.h"

#include "client/fetch/calls.h"
#include "client/guest/process.h"

namespace perch {
namespace {

/// Lists through Instance::next_retired, so that retiring needs no memory. Under lock_state.
union Retired {
  constexpr Retired() : first() {}
  Retired(const Retired&) = delete;
  Retired& operator=(const Retired&) = delete;
  ~Retired() {} // NOLINT(modernize-use-equals-default): calls go on while the process exits.
  InstancePointer first;
};
constinit Retired for_ever;
constinit Retired until_calls_end;

InstancePointer take_one_that_is_idle() {
  const auto lock = lock_state();
  for (InstancePointer* link = &until_calls_end.first; *link; link = &(*link)->next_retired)
    if (Instance& instance = **link;
        !any_is_called({instance.functions, instance.artifact->functions.size()}))
      return std::exchange(*link, std::move(instance.next_retired));
  return nullptr;
}

} // namespace

void retire(const InstancePointer& instance, Parting parting) noexcept {
  if (!instance->handed_out)
    return;
  Retired& list = parting == Parting::may_call ? for_ever : until_calls_end;
  const auto lock = lock_state();
  instance->next_retired = std::exchange(list.first, instance);
}

void reclaim_retired() noexcept {
  while (take_one_that_is_idle()) {
  }
}

} // namespace perch
