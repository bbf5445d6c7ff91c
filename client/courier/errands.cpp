#include "client/courier/errands.h"

#include "client/courier/dial.h"
#include "daemon/rpc/connection.h"
#include "daemon/rpc/socket.h"
#include "daemon/service/limits.h"
#include "proto/reasons.h"
#include "support/environment.h"
#include "support/text.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace perch {
namespace {

constexpr int attempts = 4;
constexpr std::chrono::milliseconds exit_limit{10'000};
constexpr std::chrono::milliseconds drain_limit{30'000}; // A little more than perchd's default drain-time.

/// False if that daemon still answers after `limit`. Over TCP, another may answer in its place.
bool await_silence(rpc::Connection& connection, const DaemonStatus& daemon, std::chrono::milliseconds limit) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point deadline = Clock::now() + limit; Clock::now() < deadline; usleep(20'000))
    if (const auto now = connection.status(); !now || now->fleet.instance != daemon.fleet.instance)
      return true;
  return false;
}

Result<rpc::Remote> find_remote(const std::string& server) {
  const Result<rpc::Endpoint> endpoint = rpc::parse_endpoint(server);
  if (!endpoint)
    return failure("the server must be given as unix:PATH, tls://HOST:PORT or tcp://HOST:PORT, not '" +
                   server + "', for " + endpoint.error() + "; check PERCH_SERVER");
  return rpc::client_security_from_environment().and_then(
      [&](const rpc::ClientSecurity& security) { return prepare_remote(*endpoint, security); });
}

/// Behind a load balancer, a new connection may reach a replica that is not exiting.
Result<bool> with_remote_daemon(const std::string& server, const auto& call) {
  const Result<rpc::Remote> remote = find_remote(server);
  if (!remote)
    return failure(one_line(remote.error()));
  for (int attempt = 1;; ++attempt) {
    rpc::Connection connection(*remote);
    const rpc::CallResult<> called = call(connection, 0);
    if (called)
      return true;
    if (!called.error().daemon_left || attempt == attempts)
      return failure(one_line("perchd at " + remote->endpoint.url() + " " + called.error().message));
  }
}

/// Runs `call` on a connection, and again on a new one if the daemon left meanwhile, as an idle one may at
/// any moment. False if there is no daemon.
Result<bool> with_daemon(const DaemonAddress& daemon, IfAbsent if_absent, const auto& call) {
  if (!daemon.server.empty() && !daemon.server.starts_with("unix:"))
    return with_remote_daemon(daemon.server, call);
  for (int attempt = 1;; ++attempt) {
    Result<Descriptor> socket = dial(daemon, if_absent);
    if (!socket)
      return failure(one_line(socket.error()));
    if (!*socket)
      return false;
    const pid_t process = rpc::peer_of(*socket).value_or(rpc::Peer()).process;
    rpc::Connection connection(std::move(*socket));
    const rpc::CallResult<> called = call(connection, process);
    if (called)
      return true;
    const std::string subject = "perchd (process " + std::to_string(process) + ") ";
    if (!called.error().daemon_left || attempt == attempts)
      return failure(one_line(subject + called.error().message));
    // One that drains keeps its directory, so no successor can start until it has gone.
    if (daemon.server.empty())
      if (const auto status = connection.status();
          status && status->draining && !await_silence(connection, *status, drain_limit))
        return failure(subject + "is draining; try again later, or end it with perch stop");
  }
}

rpc::CallResult<> stop_and_wait(rpc::Connection& connection, pid_t peer) {
  const rpc::CallResult<DaemonStatus> status = connection.status();
  if (!status)
    return tl::unexpected(status.error());
  // The peer of an activated socket is the service manager. Then, as on an old kernel or from another PID
  // namespace or machine, the connection's end must do.
  const Descriptor exit_watch(
      std::cmp_equal(peer, status->process) ? static_cast<int>(syscall(SYS_pidfd_open, peer, 0)) : -1);
  if (rpc::CallResult<> stopped = connection.stop(); !stopped && !stopped.error().daemon_left)
    return stopped;
  if (exit_watch)
    connection.close();
  pollfd event{exit_watch.get(), POLLIN};
  if (exit_watch ? poll(&event, 1, exit_limit.count()) > 0 : await_silence(connection, *status, exit_limit))
    return {};
  return tl::unexpected(rpc::CallError{false, "agreed to stop, but is still running"});
}

/// For a call that has no deadline, and that an earlier daemon may not know. The directory's own is replaced.
template <typename Reply>
Reply ask(const DaemonAddress& daemon, const auto& question) {
  Reply reply{.error = "the cache directory was removed"};
  const auto call = [&](rpc::Connection& connection, pid_t process) -> rpc::CallResult<> {
    rpc::CallResult<Reply> answer =
        connection.status().and_then([&](const DaemonStatus&) { return question(connection); });
    if (answer) {
      reply = std::move(*answer);
      return {};
    }
    if (answer.error().unknown_call && daemon.server.empty() && stop_and_wait(connection, process))
      answer.error().daemon_left = true;
    return tl::unexpected(answer.error());
  };
  if (const Result<bool> found = with_daemon(daemon, IfAbsent::start, call); !found)
    return {.error = found.error()};
  return reply;
}

ControlReply finish(ControlReply reply, const Result<bool>& found) {
  if (!found)
    return {.error = found.error()};
  reply.running = *found;
  return reply;
}

} // namespace

CompileReply deliver(const DaemonAddress& daemon, const CompileRequest& request, bool (*is_wanted)()) {
  if (const Result<> checked = check_module_size(request); !checked)
    return {.status = CompileStatus::rejected,
            .error = checked.error(),
            .reason = std::string(reasons::too_large)};
  const Key key = compute_key(request.module, request.options);
  const rpc::Errand errand{.client = variable(client_variable),
                           .keep_waiting = [=](bool queued) { return !queued || is_wanted(); }};
  CompileReply reply{.error = "the cache directory was removed"};
  const auto call = [&](rpc::Connection& connection, pid_t process) -> rpc::CallResult<> {
    // A compile has no deadline, so a call that has one first finds out whether anybody is there.
    if (const auto status = connection.status(); !status)
      return tl::unexpected(status.error());
    rpc::CallResult<rpc::KeyedReply> answer = connection.compile(request, errand);
    if (!answer)
      return tl::unexpected(answer.error());
    if (answer->key == key) {
      reply = std::move(answer->reply);
      return {};
    }
    // After an upgrade the directory's daemon may be of the old version. Its successor will be of this one.
    const bool replaced = daemon.server.empty() && stop_and_wait(connection, process);
    return tl::unexpected(rpc::CallError{replaced, "answered for another key; it is of another version"});
  };
  if (const Result<bool> found = with_daemon(daemon, IfAbsent::start, call); !found)
    return {.error = found.error()};
  return reply;
}

TuningReply deliver(const DaemonAddress& daemon, const TuningChange& change) {
  return ask<TuningReply>(daemon,
                          [&](rpc::Connection& connection) { return connection.change_tunings(change); });
}

CacheChange import_records(const DaemonAddress& daemon, const ImportCall& records) {
  return ask<CacheChange>(daemon,
                          [&](rpc::Connection& connection) { return connection.import_records(records); });
}

CacheChange repair_cache(const DaemonAddress& daemon) {
  return ask<CacheChange>(daemon, [](rpc::Connection& connection) { return connection.repair_cache(); });
}

ControlReply fetch_status(const DaemonAddress& daemon) {
  ControlReply reply;
  const Result<bool> found = with_daemon(daemon, IfAbsent::give_up, [&](rpc::Connection& connection, pid_t) {
    return connection.status().map([&](const DaemonStatus& status) { reply.status = status; });
  });
  return finish(reply, found);
}

ControlReply stop_daemon(const DaemonAddress& daemon) {
  return finish({}, with_daemon(daemon, IfAbsent::give_up, stop_and_wait));
}

ControlReply clear_cache(const DaemonAddress& daemon) {
  ControlReply reply;
  const Result<bool> found = with_daemon(daemon, IfAbsent::start, [&](rpc::Connection& connection, pid_t) {
    return connection.clear_cache().map([&](const ControlReply& cleared) { reply = cleared; });
  });
  return finish(reply, found);
}

} // namespace perch
