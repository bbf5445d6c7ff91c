#include "client/fetch/calls.h"

#include <algorithm>
#include <array>

namespace perch {
namespace {

constexpr unsigned mark_bits = 10;
constexpr std::size_t most_probes = 32;

constinit std::array<perch_call, 1U << mark_bits> marks;

/// Counts the calls that found no free mark. They may be in any function.
constinit perch_call unmarked;

/// Threads, and the nested calls of one, differ in their stack addresses.
perch_call* claim(std::uintptr_t function) {
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const std::size_t home = (frame * 0x9e3779b97f4a7c15) >> (64 - mark_bits);
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    perch_call& mark = marks[(home + probe) % marks.size()];
    if (std::uintptr_t none = 0; mark.function.load(std::memory_order_relaxed) == 0 &&
                                 mark.function.compare_exchange_strong(none, function))
      return &mark;
  }
  ++unmarked.function;
  return &unmarked;
}

} // namespace

void* enter_call(void* const volatile* pointer, perch_call*& call) noexcept {
  for (;; leave_call(call)) {
    void* const function = __atomic_load_n(pointer, __ATOMIC_RELAXED);
    call = function ? claim(reinterpret_cast<std::uintptr_t>(function)) : nullptr;
    if (__atomic_load_n(pointer, __ATOMIC_SEQ_CST) == function)
      return function;
  }
}

void leave_call(perch_call* call) noexcept {
  if (call == &unmarked)
    --unmarked.function;
  else if (call)
    call->function.store(0, std::memory_order_release);
}

bool any_is_called(std::span<void* const> functions) noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst); // The host's store may have been a plain one.
  return unmarked.function != 0 || std::ranges::any_of(marks, [&](const perch_call& mark) {
           const std::uintptr_t called = mark.function;
           return called != 0 && std::ranges::any_of(functions, [&](void* function) {
                    return reinterpret_cast<std::uintptr_t>(function) == called;
                  });
         });
}

} // namespace perch
