// The calls that the host has marked with perch_enter. These are hazard pointers: a caller publishes the
// function that it is about to call, and then checks that the host's pointer still holds it. So once that
// pointer has been overwritten, a call either shows here or never starts. The mark is made before the first
// instruction of the replacement and cleared after its last, which code inside it could not do.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

struct alignas(64) perch_call {
  std::atomic<std::uintptr_t> function = 0; // Zero while the mark is free.
};

namespace perch {

/// Both may be called even from a signal handler.
void* enter_call(void* const volatile* pointer, perch_call*& call) noexcept;
void leave_call(perch_call* call) noexcept;

/// Whether a marked call may be in one of these. In a forked child, the calls of other threads never end.
bool any_is_called(std::span<void* const> functions) noexcept;

} // namespace perch
