#include "client/courier/dial.h"

#include "daemon/rpc/runtime_directory.h"
#include "daemon/rpc/socket.h"
#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"

#include <poll.h>
#include <unistd.h>

namespace perch {
namespace {

constexpr std::chrono::milliseconds start_limit{15000};

/// Whoever answers chooses the code that the host will run.
Result<Descriptor> connect_to_trusted(const std::string& path) {
  Result<Descriptor> socket = rpc::connect_to(path);
  if (!socket || !*socket)
    return socket;
  const uid_t user = rpc::peer_of(*socket).value_or(rpc::Peer{.user = static_cast<uid_t>(-1)}).user;
  if (is_trusted(user, parent_path(path)))
    return socket;
  return failure("another user, " + std::to_string(user) + ", listens at " + path +
                 "; if that is a service that you trust, name its user in PERCH_SERVICE_USER");
}

Result<Descriptor> dial_service(const std::string& directory, IfAbsent if_absent) {
  if (const Result<bool> safe = check_cache_directory(directory); !safe)
    return failure(safe.error());
  Result<Descriptor> socket = connect_to_trusted(rpc::socket_path(directory));
  if (socket && !*socket && if_absent == IfAbsent::start)
    return failure("the service that keeps " + directory +
                   " is not running; have it started, or set PERCH_CACHE_DIR to a directory of your own");
  return socket;
}

Result<Descriptor> dial_server(const std::string& server) {
  if (server == "unix:")
    return failure("the server must be given as unix:PATH, but has no path; check PERCH_SERVER");
  Result<Descriptor> socket = connect_to_trusted(server.substr(5));
  if (socket && !*socket)
    return failure("no perchd listens at " + server + "; start one, or unset PERCH_SERVER");
  return socket;
}

/// Returns once the new daemon listens or has given up, with the first line that it printed.
Result<std::string> start_daemon(const DaemonAddress& daemon) {
  Command command{{program_folder() + "/perchd", "--on-demand", "--cache-dir", daemon.cache_directory},
                  daemon.environment};
  // This client's choice travels in its requests. It must not become the default for other clients.
  set_variable(*command.environment, "PERCH_LIBDEVICE", "");
  auto ends = socket_pair();
  if (!ends)
    return failure(ends.error());
  if (const Result<> started = start_detached(command, -1, ends->second.get()); !started)
    return failure(started.error());
  ends->second.reset();

  std::string said;
  char block[1024];
  pollfd event{ends->first.get(), POLLIN};
  for (ssize_t count = 0;
       poll(&event, 1, start_limit.count()) > 0 && (count = read(event.fd, block, sizeof block)) > 0;)
    said.append(block, count);
  return said.substr(0, said.find('\n'));
}

} // namespace

Result<Descriptor> dial(const DaemonAddress& daemon, IfAbsent if_absent) {
  if (!daemon.server.empty())
    return dial_server(daemon.server);

  const std::string& directory = daemon.cache_directory;
  if (is_service_directory(directory))
    return dial_service(directory, if_absent);
  const Result<bool> exists = check_cache_directory(directory);
  if (!exists)
    return failure(exists.error());
  const std::string usual = rpc::socket_path(directory);
  if (Result<Descriptor> socket = *exists ? connect_to_trusted(usual) : Descriptor(); !socket || *socket)
    return socket;
  const Result<std::string> folder = if_absent == IfAbsent::start ? rpc::make_runtime_directory(directory)
                                                                  : rpc::find_runtime_directory(directory);
  if (!folder)
    return failure(folder.error());
  if (folder->empty())
    return Descriptor();
  const std::string path = rpc::socket_path(*folder);

  // Of a crowd that misses at once, one starts the daemon and the rest wait here. So does `stop`, which
  // would otherwise overlook a daemon that is about to listen.
  const Result<Descriptor> turn = rpc::lock_file(*folder + "/perchd.start", start_limit);
  if (Result<Descriptor> socket = connect_to_trusted(path);
      !socket || *socket || if_absent == IfAbsent::give_up)
    return socket;
  if (!turn)
    return failure(turn.error());
  const Result<std::string> said = start_daemon(daemon);
  if (!said)
    return failure(said.error());
  // The disk may have filled meanwhile, and sent the daemon elsewhere.
  const std::string chosen = rpc::find_runtime_directory(directory);
  Result<Descriptor> socket = chosen.empty() ? Descriptor() : connect_to_trusted(rpc::socket_path(chosen));
  if (socket && !*socket)
    return failure(said->empty() ? "perchd did not start; see " + *folder + "/perchd.log" : *said);
  return socket;
}

} // namespace perch
