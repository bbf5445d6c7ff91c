#include "daemon/metrics.h"

#include "proto/reasons.h"

#include <arpa/inet.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>

namespace perch {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

struct Point {
  double value = 0;
  std::vector<ClientMetric::Label> labels;
};

Point labelled(const char* label, std::string_view name, double value) {
  return {value, {{label, std::string(name)}}};
}

MetricFamily family(MetricType type, std::string name, std::string help, const std::vector<Point>& points) {
  MetricFamily result{std::move(name), std::move(help), type};
  for (const Point& point : points)
    result.metric.push_back({.label = point.labels, .counter = {point.value}, .gauge = {point.value}});
  return result;
}

MetricFamily counter(std::string name, std::string help, const std::vector<Point>& points) {
  return family(MetricType::Counter, std::move(name), std::move(help), points);
}

MetricFamily gauge(std::string name, std::string help, const std::vector<Point>& points) {
  return family(MetricType::Gauge, std::move(name), std::move(help), points);
}

MetricFamily counter(std::string name, std::string help, double value) {
  return counter(std::move(name), std::move(help), std::vector{Point{value}});
}

MetricFamily gauge(std::string name, std::string help, double value) {
  return gauge(std::move(name), std::move(help), std::vector{Point{value}});
}

MetricFamily histogram(std::string name, std::string help, const Histogram& times) {
  ClientMetric::Histogram shown{times.count, times.total_microseconds / 1e6};
  for (const HistogramBucket& bucket : times.buckets)
    shown.bucket.push_back({bucket.count, bucket.microseconds / 1e6});
  shown.bucket.push_back({times.count, std::numeric_limits<double>::infinity()});
  return {std::move(name), std::move(help), MetricType::Histogram, {{.histogram = std::move(shown)}}};
}

/// A counter that first appears as 1 shows no increase, so each reason starts at 0.
std::vector<Point> failures_of(const DaemonStatus& status) {
  std::map<std::string_view, double> counts;
  for (const std::string_view reason : reasons::all)
    counts[reason] = 0;
  for (const FailureCount& each : status.failures)
    counts[each.reason] = each.count;
  std::vector<Point> points;
  points.reserve(counts.size());
  for (const auto& [reason, count] : counts)
    points.push_back(labelled("reason", reason, count));
  return points;
}

std::vector<MetricFamily> request_metrics(const DaemonStatus& status) {
  return {
      gauge("perch_build_info", "Always 1.", {labelled("version", status.version, 1)}),
      gauge("perch_uptime_seconds", "Time since the daemon started.", status.uptime_seconds),
      gauge("perch_draining", "1 after SIGTERM.", status.draining),
      counter("perch_requests_total", "Requests for an artifact, by how they ended.",
              {labelled("outcome", "hit", status.hits), labelled("outcome", "merged", status.merged),
               labelled("outcome", "compiled", status.compiled),
               labelled("outcome", "rejected", status.rejected),
               labelled("outcome", "failed", status.failed)}),
      counter("perch_failures_total", "Requests that got no artifact.", failures_of(status)),
      counter("perch_remembered_failures_total", "Failures that took no worker.", status.remembered),
      counter("perch_direct_hits_total", "Hits that clients read from the cache.", status.direct_hits),
      counter("perch_saved_seconds_total", "Compile time that hits saved.", status.saved_microseconds / 1e6),
      counter("perch_parts_total", "Parts of artifacts, by where they came from.",
              {labelled("source", "reused", status.parts_reused),
               labelled("source", "compiled", status.parts_compiled)}),
      histogram("perch_compile_seconds", "The time of a compile.", status.compile_times),
  };
}

std::vector<MetricFamily> queue_metrics(const DaemonStatus& status) {
  return {
      gauge("perch_compiling", "Workers that are running.", status.compiling),
      gauge("perch_jobs", "The most workers at once.", status.jobs),
      gauge("perch_queued", "Compiles that wait for a worker.",
            {labelled("priority", "awaited", status.queued_awaited),
             labelled("priority", "prefetch", status.queued_prefetches),
             labelled("priority", "abandoned", status.queued_abandoned)}),
      gauge("perch_queue_limit", "The most compiles that may wait or run.", status.queue_limit),
      gauge("perch_queue_bytes", "The size of their requests.", status.queue_bytes),
      gauge("perch_waiting_calls", "Calls that wait for a compile.", status.waiting_calls),
      counter("perch_preemptions_total", "Workers that were ended for a more urgent request.",
              status.preempted),
      histogram("perch_queue_wait_seconds", "The time until a request's worker starts.", status.queue_waits),
  };
}

std::vector<MetricFamily> cache_metrics(const DaemonStatus& status) {
  return {
      gauge("perch_cache_bytes", "The size of the database.", status.cache_bytes),
      gauge("perch_cache_limit_bytes", "Its cap, or 0.", status.cache_limit),
      gauge("perch_cache_entries", "Artifacts in the cache.", status.cache_entries),
      counter("perch_evictions_total", "Artifacts that were removed for room.", status.evictions),
  };
}

std::vector<MetricFamily> fleet_metrics(const FleetStatus& fleet) {
  std::vector<PeerStatus> peers = fleet.upstreams;
  if (!fleet.redis.address.empty())
    peers.push_back(fleet.redis);
  std::vector<Point> up;
  std::vector<Point> errors;
  for (const PeerStatus& peer : peers) {
    up.push_back(labelled("peer", peer.address, peer.fault.empty()));
    errors.push_back(labelled("peer", peer.address, peer.errors));
  }
  return {
      gauge("perch_peer_up", "0 if the last call to an upstream or to Redis failed.", up),
      counter("perch_peer_errors_total", "Such calls that failed.", errors),
      counter("perch_unauthenticated_total", "Calls that were refused for their credentials.",
              fleet.unauthenticated),
      counter("perch_upstream_results_total", "Artifacts that came from upstreams.", fleet.upstream_results),
      counter("perch_redis_total", "What became of the misses that Redis could have served.",
              {labelled("event", "hit", fleet.redis_hits), labelled("event", "store", fleet.redis_stores),
               labelled("event", "refused", fleet.redis_refused),
               labelled("event", "skipped", fleet.redis_skipped), labelled("event", "lease", fleet.leases),
               labelled("event", "wait", fleet.lease_waits)}),
  };
}

/// Under the names that Prometheus's own libraries give them.
std::vector<MetricFamily> process_metrics() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec / 1e6; };
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::error_code ignored;
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {});
  return {
      counter("process_cpu_seconds_total", "Processor time, without the workers'.",
              seconds(usage.ru_utime) + seconds(usage.ru_stime)),
      gauge("process_resident_memory_bytes", "Resident memory.", pages * getpagesize()),
      gauge("process_open_fds", "Open descriptors.", descriptors),
  };
}

/// The service keeps the only copy of each count, so `perch status` and a scrape cannot disagree.
class Collector final : public prometheus::Collectable {
public:
  explicit Collector(std::function<DaemonStatus()> status) : status_(std::move(status)) {}

  std::vector<MetricFamily> Collect() const override {
    const DaemonStatus status = status_();
    std::vector<MetricFamily> all;
    for (const std::vector<MetricFamily>& group :
         {request_metrics(status), queue_metrics(status), cache_metrics(status), fleet_metrics(status.fleet),
          process_metrics()})
      all.insert(all.end(), group.begin(), group.end());
    return all;
  }

private:
  std::function<DaemonStatus()> status_;
};

struct Endpoint {
  std::shared_ptr<Collector> collector;
  std::unique_ptr<prometheus::Exposer> exposer;
};

} // namespace

// The web server would take much else, such as a bare port for every interface.
Result<> check_metrics_address(const std::string& address) {
  const std::size_t colon = std::min(address.rfind(':'), address.size());
  const std::string host = address.substr(0, colon);
  const char* const end = address.data() + address.size();
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(std::min(address.data() + colon + 1, end), end, port);
  in6_addr binary{};
  const bool is_host = host.starts_with('[') && host.ends_with(']')
                           ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &binary) == 1
                           : inet_pton(AF_INET, host.c_str(), &binary) == 1;
  if (address.empty() || (is_host && parsed.ec == std::errc() && parsed.ptr == end))
    return {};
  return failure("an address and port such as 127.0.0.1:9464, not '" + address + "'");
}

Result<std::shared_ptr<void>> serve_metrics(const std::string& address,
                                            std::function<DaemonStatus()> status) {
  auto endpoint = std::make_shared<Endpoint>();
  endpoint->collector = std::make_shared<Collector>(std::move(status));
  try {
    endpoint->exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", address, "num_threads", "4", "request_timeout_ms", "2000"});
  } catch (const std::exception&) {
    return failure("cannot serve metrics at " + address +
                   "; the port is in use, or the address is not this machine's");
  }
  endpoint->exposer->RegisterCollectable(endpoint->collector);
  spdlog::info("metrics are at http://{}:{}/metrics", address.substr(0, address.rfind(':')),
               endpoint->exposer->GetListeningPorts().front());
  return endpoint;
}

} // namespace perch
