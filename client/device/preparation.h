#pragma once

#include "client/guest/sync.h"
#include "client/runtime/fallback.h"

namespace perch::gpu {

/// Something that is prepared once, in the background. What it makes may be read once `state` is `ready`, and
/// `setback` once it is `failed`.
struct Preparation {
  enum : std::uint32_t { idle, running, ready, failed };
  Word state = idle;
  Setback setback;

  /// True for the one caller that is to do the work.
  bool claim() {
    std::uint32_t expected = idle;
    return state.compare_exchange_strong(expected, running);
  }

  /// Runs the work, which may throw, and wakes those who wait.
  void complete(const auto& work) noexcept {
    try {
      Attempt<> result = work();
      if (result)
        return store_and_wake(state, ready);
      setback = std::move(result.error());
    } catch (...) {
      setback = {Fallback::host_memory};
    }
    store_and_wake(state, failed);
  }
};

} // namespace perch::gpu
