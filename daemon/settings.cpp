#include "daemon/settings.h"

#include "daemon/fleet/fleet.h"
#include "daemon/metrics.h"
#include "support/cache_directory.h"
#include "support/files.h"

#include <algorithm>
#include <thread>

namespace perch {
namespace {

using namespace std::chrono_literals;

constexpr auto unset = -1ms;

Result<> check_not_empty(const std::string& path) {
  return path.empty() ? failure("a path, but is empty") : Result<>();
}

Result<> check_not_zero(const std::string& number) {
  return !number.empty() && std::strtod(number.c_str(), nullptr) == 0
             ? failure("a number above 0, not '" + number + "'")
             : Result<>();
}

Result<> check_endpoint(const std::string& address) {
  if (const Result<rpc::Endpoint> parsed = rpc::parse_endpoint(address); !parsed)
    return failure("addresses such as tls://HOST:PORT, not '" + address + "', for " + parsed.error());
  return {};
}

config::Setting group_setting(Group& group) {
  return {"group", "A group whose members may call perchd and read its cache", config::Setting::Kind::text,
          [&group](const auto& values) {
            return find_group(values.front()).map([&](Group found) { group = found; });
          }};
}

config::Setting sandbox_setting(SandboxMode& mode) {
  return {"sandbox", "The workers' sandbox: auto (default), required, best-effort or off",
          config::Setting::Kind::text, [&mode](const auto& values) {
            return parse_sandbox_mode(values.front()).map([&](SandboxMode named) { mode = named; });
          }};
}

void settle_sandbox(DaemonSettings& settings, const std::string& file) {
  WorkerSettings& workers = settings.workers;
  workers.serves_others = settings.group || !settings.listen.addresses.empty();
  SandboxSettings& sandbox = workers.sandbox;
  if (sandbox.mode == SandboxMode::automatic)
    sandbox.mode = workers.serves_others ? SandboxMode::required : SandboxMode::best_effort;
  const auto& security = settings.fleet.upstreams.security;
  sandbox.hidden = {settings.cache_directory, file,
                    settings.cache.key_file,  settings.listen.key,
                    settings.listen.tokens,   security.tls_key,
                    security.token_file,      settings.fleet.redis.password_file};
}

/// docs/service.md lists these.
std::vector<config::Setting> table_for(DaemonSettings& all) {
  using namespace config;
  WorkerSettings& workers = all.workers;
  rpc::ListenSettings& listen = all.listen;
  UpstreamSettings& upstreams = all.fleet.upstreams;
  rpc::ClientSecurity& security = upstreams.security;
  RedisSettings& redis = all.fleet.redis;
  return {
      // The cache
      checked(path("cache-dir", all.cache_directory, "Holds cache.db and the socket"), check_not_empty),
      size("cache-size", all.cache.size_limit, "The cache's cap (default: 5G)"),
      path("key-file", all.cache.key_file, "The secret that authenticates imports and entries in Redis"),

      // Workers
      path("worker", workers.program, "The perch-worker to run"),
      path("libdevice", workers.libdevice, "libdevice.10.bc, or none (default: search)"),
      path("ptxas", workers.ptxas, "ptxas, or none (default: search)"),
      path("linker", workers.linker, "An ELF linker (default: search)"),
      seconds("time-limit", workers.time_limit, 86400, "Seconds for a compile (default: 120)"),
      mebibytes("memory-limit", workers.memory_limit, 999999, "MiB for a compile (default: 4096)"),
      number("worker-nice", workers.nice, 1, 19, "Nice levels by which compiles yield to hits (default: 5)"),

      // Trust
      group_setting(all.group),
      sandbox_setting(workers.sandbox.mode),
      list("sandbox-read", workers.sandbox.readable, "Further paths that ptxas or the linker must read"),
      toggle("share-parts", workers.callers_share_parts,
             "All callers trust each other, and reuse each other's parts"),

      // The queue
      number("jobs", all.jobs, 1, 1024, "Compiles at once (default: the cores, at most 8)"),
      number("queue-length", all.queue.length, 1, 65536, "Compiles that may wait or run (default: 1024)"),
      mebibytes("queue-size", all.queue.bytes, 999999, "MiB that their requests may take (default: 1024)"),
      number("client-share", all.queue.client_share, 1, 65536, "How many may be one client's (default: 512)"),
      mebibytes("module-size", all.queue.module_bytes, largest_module >> 20,
                "MiB for a module (default: 256)"),
      seconds("remember-failures", all.queue.failure_memory, 999999,
              "Seconds for which a crash or a passed limit is not tried again (default: 600)"),

      // Other machines
      checked(list("listen", listen.addresses, "Serve at these too: tls://ADDRESS:PORT, or tcp://"),
              check_endpoint),
      path("listen-cert", listen.cert, "The certificate to serve with"),
      path("listen-key", listen.key, "The key of that certificate"),
      path("listen-client-ca", listen.client_ca, "Let in certificates from these authorities"),
      list("listen-admins", listen.admins, "The names in the certificates that may administer"),
      path("listen-tokens", listen.tokens, "Let in these tokens, each on a line as LABEL TOKEN [admin]"),
      toggle("listen-allow-plain", listen.allow_plain, "Listen without TLS beyond loopback"),
      toggle("listen-allow-anonymous", listen.allow_anonymous, "Let in TCP callers with no credentials"),
      checked(list("upstreams", upstreams.addresses, "Ask these daemons on a miss: tls://HOST:PORT"),
              check_endpoint),
      checked(seconds("upstream-timeout", upstreams.timeout, 3600,
                      "Seconds for an upstream to answer (default: 3)"),
              check_not_zero),
      path("tls-ca", security.tls_ca, "Vouches for upstreams (default: the system's authorities)"),
      path("tls-cert", security.tls_cert, "The certificate to show to upstreams"),
      path("tls-key", security.tls_key, "The key of that certificate"),
      path("token-file", security.token_file, "The token to show to upstreams"),
      toggle("allow-plain-tcp", security.allow_plain_tcp, "Call upstreams without TLS beyond loopback"),
      toggle("allow-plain-token", security.allow_plain_token, "Send the token to those too"),
      text("redis", redis.address, "Share results through redis://HOST:PORT/DATABASE"),
      path("redis-password-file", redis.password_file, "Holds the password for Redis"),
      toggle("redis-allow-plain", redis.allow_plain, "Use a Redis beyond loopback, without TLS"),
      checked(seconds("redis-timeout", redis.timeout, 3600, "Seconds for Redis to answer (default: 0.5)"),
              check_not_zero),
      seconds("redis-expiry", redis.expiry, 999'999'999,
              "Seconds that Redis keeps an entry (default: a week)"),
      checked(
          seconds("redis-lease", redis.lease, 3600, "Seconds that a lease outlives its holder (default: 5)"),
          check_not_zero),
      seconds("redis-wait", redis.wait, 86400, "Seconds to wait for other replicas (default: 300)"),

      // The process
      seconds("idle-exit", all.idle_exit, 999999,
              "Exit after this many idle seconds (default: 300 on demand, else never)"),
      seconds("drain-time", all.drain_time, 86400, "Seconds that compiles get after SIGTERM (default: 25)"),
      choice("log-level", all.log.level, {"debug", "info", "warn", "error", "off"},
             "debug, info (the default), warn, error or off"),
      choice("log-format", all.log.format, {"text", "json"}, "text (the default) or json"),
      checked(text("metrics-listen", all.metrics_address, "Serve Prometheus metrics at this ADDRESS:PORT"),
              check_metrics_address),
  };
}

} // namespace

Result<DaemonSettings> parse_settings(int argc, char** argv) {
  DaemonSettings settings{.cache_directory = personal_cache_directory(), .idle_exit = unset};
  WorkerSettings& workers = settings.workers;
  workers.program = program_folder() + "/perch-worker";
  workers.time_limit = 120s;
  workers.memory_limit = std::uint64_t{4096} << 20;
  settings.jobs = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);

  std::string file;
  const Result<config::Purpose> purpose = config::apply_sources(argc, argv, table_for(settings), file);
  if (!purpose)
    return failure(purpose.error());
  settings.purpose = *purpose;

  settings.cache_directory = absolute_path(settings.cache_directory);
  workers.program = absolute_path(workers.program);
  workers.scratch = settings.cache_directory + "/perchd.tmp";
  workers.crashes = settings.cache_directory + "/crashes";
  if (settings.idle_exit == unset)
    settings.idle_exit = settings.on_demand() ? 300s : 0s;
  // A user may have several such daemons, which could not all have the port.
  if (settings.on_demand()) {
    settings.metrics_address.clear();
    settings.listen = {};
  }
  if (settings.purpose == config::Purpose::answered)
    return settings;
  if (const auto endpoints = check_listen_settings(settings.listen); !endpoints)
    return failure(endpoints.error());
  if (const Result<> fit = Fleet::check(settings.fleet, settings.cache.key_file); !fit)
    return failure(fit.error());
  settle_sandbox(settings, file);
  return settings;
}

} // namespace perch
