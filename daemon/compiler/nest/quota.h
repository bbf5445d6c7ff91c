// Limits on isl's work, which is exponential in the worst case.
#pragma once

#include "daemon/compiler/nest/decline.h"

#include <isl/isl-noexceptions.h>

#include <memory>
#include <optional>

namespace perch::compiler {

/// Starts a fresh allowance: isl fails every call once it has made this many more operations. A million take
/// about a second. Counting them keeps the result the same on every machine.
void set_quota(isl::ctx context, unsigned long operations);

/// True if the present allowance is spent. Some of isl's steps swallow that error and go on.
bool out_of_quota(isl::ctx context);

/// How many allowances the clock has ended in this process. What came of one depends on the machine's speed.
unsigned allowances_timed_out();

/// The result of `work`, or nothing if it needs more than `operations`. For analyses that have a cheaper,
/// coarser answer to fall back on. The caller's allowance starts afresh afterwards.
template <typename Work>
std::optional<std::invoke_result_t<Work>> within_quota(isl::ctx context, unsigned long operations,
                                                       Work work) {
  unsigned long outer = isl_ctx_get_max_operations(context.get());
  std::optional<std::invoke_result_t<Work>> result;
  set_quota(context, operations);
  try {
    result = work();
  } catch (const Decline&) {
    result.reset();
  }
  if (out_of_quota(context))
    result.reset();
  set_quota(context, outer);
  return result;
}

/// An operation on huge numbers can take any time, so while this lives, an allowance also ends after some
/// seconds of processor time. One may exist at a time.
class Watchdog {
public:
  explicit Watchdog(std::shared_ptr<isl_ctx> context);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

private:
  std::shared_ptr<isl_ctx> context_;
};

} // namespace perch::compiler
