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

namespace perch {
namespace {

constexpr int attempts = 4;
constexpr int exit_limit_ms = 10000;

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
    if (!called.error().daemon_left || attempt == attempts)
      return failure(one_line("perchd (process " + std::to_string(process) + ") " + called.error().message));
  }
}

rpc::CallResult<> stop_and_wait(rpc::Connection& connection, pid_t process) {
  const Descriptor exit_watch(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  if (rpc::CallResult<> stopped = connection.stop(); !stopped && !stopped.error().daemon_left)
    return stopped;
  if (!exit_watch) { // An old kernel, or another PID namespace or machine. The connection's end must do.
    while (connection.status())
      usleep(5000);
    return {};
  }
  connection.close();
  if (pollfd event{exit_watch.get(), POLLIN}; poll(&event, 1, exit_limit_ms) <= 0)
    return tl::unexpected(rpc::CallError{false, "agreed to stop, but is still running"});
  return {};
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
