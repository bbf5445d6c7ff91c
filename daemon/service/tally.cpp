#include "daemon/service/tally.h"

#include <algorithm>

namespace perch {
namespace {

void count_failure(std::vector<FailureCount>& failures, const std::string& reason) {
  auto place = std::ranges::lower_bound(failures, reason, {}, &FailureCount::reason);
  if (place == failures.end() || place->reason != reason)
    place = failures.insert(place, {.reason = reason});
  ++place->count;
}

} // namespace

Histogram empty_histogram() {
  Histogram histogram;
  for (const std::uint64_t milliseconds :
       {1, 10, 50, 100, 250, 500, 1000, 2500, 5000, 10'000, 30'000, 60'000, 120'000, 600'000})
    histogram.buckets.push_back({.microseconds = milliseconds * 1000});
  return histogram;
}

void record(Histogram& histogram, std::chrono::nanoseconds time) {
  const std::uint64_t microseconds = time / std::chrono::microseconds(1);
  ++histogram.count;
  histogram.total_microseconds += microseconds;
  for (HistogramBucket& bucket : histogram.buckets)
    bucket.count += microseconds <= bucket.microseconds ? 1 : 0;
}

void count_reply(DaemonStatus& status, const CompileReply& reply) {
  if (reply.status == CompileStatus::cached) {
    ++status.hits;
    status.saved_microseconds += reply.compile_microseconds;
  } else if (reply.status == CompileStatus::compiled) {
    ++status.compiled;
    record(status.compile_times, std::chrono::microseconds(reply.compile_microseconds));
  } else {
    ++(reply.status == CompileStatus::rejected ? status.rejected : status.failed);
    count_failure(status.failures, reply.reason.empty() ? "other" : reply.reason);
  }
}

} // namespace perch
